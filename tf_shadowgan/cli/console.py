"""Progress bars, and suppression of third-party log output."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from ..core.errors import InputError

_STDERR_DESCRIPTOR = 2


@contextmanager
def suppress_output() -> Iterator[None]:
    """Discard what Python and native libraries print. This affects every thread, so use it on the main one only."""
    sys.stderr.flush()
    with Path(os.devnull).open("w", encoding="utf-8") as sink, redirect_stdout(sink), redirect_stderr(sink):
        saved_descriptor = os.dup(_STDERR_DESCRIPTOR)
        try:
            os.dup2(sink.fileno(), _STDERR_DESCRIPTOR)
            yield
        finally:
            os.dup2(saved_descriptor, _STDERR_DESCRIPTOR)
            os.close(saved_descriptor)


@contextmanager
def show_progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a callback that takes the number of completed items. The bar is shown on a terminal only."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress_bar:
        task = progress_bar.add_task(label, total=total)
        yield lambda completed_count: progress_bar.update(task, completed=completed_count)


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional extra: hide their start-up logs, and explain how to install a missing one."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        with suppress_output():
            yield
    except ModuleNotFoundError as error:
        # pip resolves this name to the installed distribution, whether it came from a clone, a wheel or a git URL.
        raise InputError(f"this command needs {error.name}; run: pip install 'tf-shadowgan[{extra}]'") from error
