"""A watchdog kills child processes when this process exits."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def watched_group() -> Iterator[int]:
    """Yield the id of a process group that is killed when the block or this process exits, even by SIGKILL."""
    # The leader waits on a pipe that only this process can write to, so no handler of ours has to run.
    watchdog = ["/bin/sh", "-c", "read -r _; kill -s KILL 0"]
    with subprocess.Popen(watchdog, stdin=subprocess.PIPE, process_group=0) as leader:
        yield leader.pid
