"""The processes in which probes run."""

import logging
import pickle
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import cast

from ranchstack.probes.calls import Call, Failure, P, Probe, R

from .masking import masked

_EXIT_SECONDS = 0.25


class ProbeFailed(Exception):
    """A probe raised, crashed or timed out. The message is for the user, and a note has the probe's traceback."""


class Probes:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._idle: SimpleQueue[_Process] = SimpleQueue()

    @contextmanager
    def preloaded(self, *modules: str) -> Iterator[None]:
        """Start a process now for the probes to come. Loading their `modules` takes longer than most requests do."""
        with closing(_Process(self._environ, *modules)) as process:
            self._idle.put(process)
            yield

    def call(self, function: Probe[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Return what `function` returns in a probe process, or raise `ProbeFailed`."""
        call = Call(function, args, kwargs)
        with self._process() as process:
            reply = process.ask(call)
        if isinstance(reply, Failure):
            error = ProbeFailed(masked(reply.message, call.arguments, self._environ))
            note = f"While {call.purpose}:\n{masked(reply.traceback, call.arguments, self._environ)}"
            error.add_note(note)
            logging.getLogger(__name__).debug(note)  # some callers report the error and continue
            raise error
        return cast(R, reply)

    @contextmanager
    def _process(self) -> Iterator["_Process"]:
        """Yield an idle process, or else a new one for this call alone."""
        idle = None
        with suppress(Empty):
            idle = self._idle.get_nowait()
        if idle and idle.is_running:  # Ctrl-C ends it, and probes still run after that
            yield idle
            self._idle.put(idle)
        else:
            with closing(_Process(self._environ)) as process:
                yield process


class _Process:
    """Calls and replies have a socket pair of their own, so nothing that a probe prints is ever unpickled."""

    def __init__(self, environ: Mapping[str, str], *modules: str) -> None:
        self._printed = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-m", "ranchstack.probes", str(theirs.fileno()), *modules],
                env=environ,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,  # a kubeconfig's credential plugin inherits it, and must not wait for input
                stdout=self._printed,
                stderr=self._printed,
            )

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def ask(self, call: Call) -> object:
        """Return the probe's result, or a `Failure`."""
        self._socket.settimeout(call.timeout_seconds)
        try:
            # It is pickled twice so that the process can read a whole call even if it cannot import the function.
            self._socket.sendall(pickle.dumps(pickle.dumps(call)))
            with self._socket.makefile("rb") as replies:
                return pickle.load(replies)
        except TimeoutError:
            self._kill_with_descendants()
            return Failure(f"timed out after {call.timeout_seconds:g} s while {call.purpose}", self._output())
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            message = f"the probe process exited with status {self._child.wait()} while {call.purpose}"
            output = self._output()
            return Failure(": ".join([message, *output.splitlines()[-1:]]), output)

    def close(self) -> None:
        self._socket.close()
        with self._printed, self._child:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(_EXIT_SECONDS)
            self._child.kill()

    def _output(self) -> str:
        self._printed.seek(0)
        return self._printed.read().strip()

    def _kill_with_descendants(self) -> None:
        """What hangs may be a credential plugin that the probe has started."""
        import psutil

        with suppress(psutil.NoSuchProcess):
            for descendant in psutil.Process(self._child.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    descendant.kill()
        self._child.kill()
        self._child.wait()
