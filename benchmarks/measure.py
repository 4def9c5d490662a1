"""This module times one command, and measures the peak memory of all its processes."""

import os
import pty
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak_mib: float
    output: str


def measure(command: Sequence[str], folder: Path, environ: Mapping[str, str]) -> Measure:
    """Run a command and answer its prompt with yes. A failure aborts the benchmark, because it would look fast."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as progress:
        start, peak = time.monotonic(), 0
        process = subprocess.Popen(command, cwd=folder, env=environ, stdin=terminal, stdout=output, stderr=progress)
        while process.poll() is None:
            peak = max(peak, _resident(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SAMPLE_SECONDS)
        seconds = time.monotonic() - start
        os.close(keyboard)
        os.close(terminal)
        output.seek(0)
        progress.seek(0)
        if process.returncode:
            printed = f"{progress.read()[-6000:]}\n{output.read()[-3000:]}"
            raise SystemExit(f"`{' '.join(command)}` exited with status {process.returncode}.\n{printed}")
        return Measure(seconds, peak / 2**20, output.read())


def _resident(pid: int) -> int:
    """Return the memory of a process tree. A program's shared pages count once, however many processes run it."""
    private, shared = 0, defaultdict[str, int](int)
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                memory, program = process.memory_info(), process.exe()
                private += memory.rss - memory.shared
                shared[program] = max(shared[program], memory.shared)
    return private + sum(shared.values())
