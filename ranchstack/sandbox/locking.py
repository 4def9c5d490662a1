"""Provides a lock between processes that reports when the caller has to wait."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def locked(path: Path, report: Callable[[str], None] | None = None, waiting: str = "") -> Iterator[None]:
    """Acquire the lock file `path`, and report `waiting` if another process has it. A killed process releases it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if report:
            report(waiting)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
