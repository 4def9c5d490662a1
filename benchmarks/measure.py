"""This module times one command, and measures the peak memory of all its processes and where its time went."""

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
_OPERATIONS = ("preview", "up", "destroy")


@dataclass
class EngineRun:
    """One of Pulumi's operations. Its times are in seconds from the command's start, to the nearest sample."""

    stack: str
    operation: str
    began: float
    ended: float


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak_mib: float
    output: str
    engine_runs: list[EngineRun]
    server_seconds: float
    """The processor time that the sandbox's servers took meanwhile."""


def measure(command: Sequence[str], folder: Path, environ: Mapping[str, str]) -> Measure:
    """Run a command and answer its prompt with yes. A failure aborts the benchmark, because it would look fast."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    runs: dict[int, EngineRun] = {}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as progress:
        servers_before, start, peak = _server_seconds(), time.monotonic(), 0
        process = subprocess.Popen(command, cwd=folder, env=environ, stdin=terminal, stdout=output, stderr=progress)
        while process.poll() is None:
            tree = _tree(process.pid)
            peak = max(peak, _resident(tree))
            _note_engine_runs(tree, runs, time.monotonic() - start)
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
        return Measure(seconds, peak / 2**20, output.read(), list(runs.values()), _server_seconds() - servers_before)


def _tree(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def _resident(tree: list[psutil.Process]) -> int:
    """Return the memory of these processes. A program's shared pages count once, however many processes run it."""
    private, shared = 0, defaultdict[str, int](int)
    for process in tree:
        with suppress(psutil.Error):
            memory, program = process.memory_info(), process.exe()
            private += memory.rss - memory.shared
            shared[program] = max(shared[program], memory.shared)
    return private + sum(shared.values())


def _note_engine_runs(tree: list[psutil.Process], runs: dict[int, EngineRun], now: float) -> None:
    for process in tree:
        with suppress(psutil.Error):
            match process.cmdline() if process.ppid() == tree[0].pid else []:
                case [_, "--non-interactive", verb, *rest] if verb in _OPERATIONS:
                    run = EngineRun(rest[rest.index("--stack") + 1], verb, now, now)
                    runs.setdefault(process.pid, run).ended = now + _SAMPLE_SECONDS


def _server_seconds() -> float:
    """Return the processor time of the sandbox's servers so far. Between commands, they are our only descendants."""
    total = 0.0
    for process in _tree(os.getpid())[1:]:
        with suppress(psutil.Error):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total
