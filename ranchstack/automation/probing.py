"""The processes in which probes run."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

_EXIT_SECONDS = 0.25


class Probes:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._idle: SimpleQueue[_Process] = SimpleQueue()

    @contextmanager
    def preloaded(self, module: str) -> Iterator[None]:
        """Start a process now for the probes to come. Loading `module` takes longer than most requests do."""
        with closing(_Process(self._environ, module)) as process:
            self._idle.put(process)
            yield

    def call(self, module: str, function: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the probe's `result`, or an `error`. It gets a process of its own unless one is idle."""
        request = json.dumps([module, function, arguments])
        with suppress(Empty):
            process = self._idle.get_nowait()
            if process.is_running:  # Ctrl-C ends it, and probes still run after that
                reply = process.ask(request)
                self._idle.put(process)
                return reply
        with closing(_Process(self._environ)) as process:
            return process.ask(request)


class _Process:
    def __init__(self, environ: Mapping[str, str], *modules: str) -> None:
        self._stderr = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        command, pipe = [sys.executable, "-m", "ranchstack.probes", *modules], subprocess.PIPE
        self._child = subprocess.Popen(command, env=environ, stdin=pipe, stdout=pipe, stderr=self._stderr, text=True)

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def ask(self, request: str) -> dict[str, Any]:
        assert self._child.stdin and self._child.stdout
        with suppress(BrokenPipeError):
            print(request, file=self._child.stdin, flush=True)
        if reply := self._child.stdout.readline():
            return dict(json.loads(reply))
        status = self._child.wait()
        self._stderr.seek(0)
        return {"error": self._stderr.read().strip() or f"the process that makes requests ended with status {status}"}

    def close(self) -> None:
        with suppress(BrokenPipeError), self._stderr, self._child:
            with suppress(subprocess.TimeoutExpired):
                self._child.communicate(timeout=_EXIT_SECONDS)
            self._child.kill()
