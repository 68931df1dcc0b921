"""Runs independent stages of a frame concurrently. LiteRT, OpenCV, Embree and NumPy release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial


@cache
def _get_thread_pool(process_id: int) -> ThreadPoolExecutor:
    """Return the pool of a process. It leaves one core to the calling thread.

    It is reused because each new thread that calls OpenCV leaks memory. It is cached by process ID because a forked
    child inherits no threads.
    """
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return ThreadPoolExecutor(max(core_count - 1, 1))


class Task[T]:
    """Calls `function` once: in the shared thread pool, or on the first thread that needs its result before that.

    A thread therefore waits only for a task that is running, and tasks can use other tasks without deadlock.
    """

    def __init__(self, function: Callable[[], T]) -> None:
        self._pending_functions = [function]
        self._future: Future[T] = Future()
        _get_thread_pool(os.getpid()).submit(self.run_if_pending)

    def run_if_pending(self) -> None:
        try:
            function = self._pending_functions.pop()  # Atomic, so only one thread gets it.
        except IndexError:
            return
        try:
            self._future.set_result(function())
        except BaseException as error:
            self._future.set_exception(error)
            if not isinstance(error, Exception):
                raise

    def get_result(self) -> T:
        """Return the function's result, or raise its exception."""
        self.run_if_pending()
        return self._future.result()


def map_concurrently[T](function: Callable[..., T], *iterables: Iterable[object]) -> list[T]:
    """Like `map`, on the thread pool and the calling thread."""
    calls = [partial(function, *arguments) for arguments in zip(*iterables, strict=True)]
    if len(calls) == 1:
        return [calls[0]()]
    tasks = [Task(call) for call in calls]
    for task in reversed(tasks):
        task.run_if_pending()
    return [task.get_result() for task in tasks]
