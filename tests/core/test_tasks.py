"""Tasks on the shared thread pool."""

import os
import threading

import pytest

from tf_shadowgan.core.tasks import Task, map_concurrently

TIMEOUT_SECONDS = 30


def test_task_runs_once_on_the_waiting_thread_if_the_pool_is_busy():
    release_event, thread_ids = threading.Event(), []
    blockers = [Task(lambda: release_event.wait(TIMEOUT_SECONDS)) for _ in range(os.cpu_count())]
    task = Task(lambda: thread_ids.append(threading.get_ident()) or "result")
    results = task.get_result(), task.get_result()
    release_event.set()
    assert all(blocker.get_result() for blocker in blockers)
    assert results == ("result", "result") and thread_ids == [threading.get_ident()]


def test_nested_tasks_keep_their_order():
    def sum_products(factor):
        return sum(map_concurrently(lambda value: factor * value, range(10)))

    assert map_concurrently(sum_products, range(50)) == [45 * factor for factor in range(50)]


def test_exception_reaches_every_caller():
    task = Task(lambda: 1 / 0)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            task.get_result()
