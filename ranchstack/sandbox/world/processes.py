"""Manages the world's processes. Each is recorded on disk, so that it can be stopped after the daemon crashes."""

import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from .errors import WorldError
from .layout import Layout, write_whole

DAEMON = "world"
# Nothing else is passed on: these servers must not get the caller's credentials and proxies.
_INHERITED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "TMPDIR")


class Processes:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def start(self, name: str, command: Sequence[str | Path], pass_fds: Sequence[int] = ()) -> subprocess.Popen[bytes]:
        """Start `command`, which must name a path in the world's folder, so that a reused pid can be detected."""
        arguments = [str(part) for part in command]
        environment = {key: os.environ[key] for key in _INHERITED if key in os.environ}
        for folder in (self._layout.logs, self._layout.processes, self._layout.run):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        try:
            with self._layout.log(name).open("ab") as log:
                process = subprocess.Popen(
                    arguments,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self._layout.run,
                    env={**environment, "HOME": str(self._layout.run)},
                    pass_fds=pass_fds,
                    start_new_session=True,
                )
        except OSError as error:
            raise WorldError(f"Could not run {arguments[0]}: {error.strerror}.") from error
        write_whole(self._record(name), json.dumps({"pid": process.pid, "arguments": arguments[1:]}))
        threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie
        return process

    def find(self, name: str) -> psutil.Process | None:
        """Return the process recorded as `name`, if that pid still belongs to it."""
        try:
            record = json.loads(self._record(name).read_text())
            process = psutil.Process(record["pid"])
            return process if process.cmdline()[1:] == record["arguments"] else None
        except (OSError, ValueError, psutil.Error):
            return None

    def stop(self, name: str) -> None:
        """Kill the process: no state is worth saving, and an API server takes up to a minute to stop gracefully."""
        if process := self.find(name):
            kill(process)
        self._record(name).unlink(missing_ok=True)

    def stop_all(self) -> None:
        self.stop(DAEMON)  # first, so that it starts nothing more
        for record in self._layout.processes.glob("*.json"):
            self.stop(record.stem)

    def _record(self, name: str) -> Path:
        return self._layout.processes / f"{name}.json"


def kill(process: psutil.Process) -> None:
    """Kill a process, and wait until it has released its ports and files."""
    with suppress(psutil.NoSuchProcess):
        process.kill()
        while process.is_running() and not _is_dead(process):
            time.sleep(0.01)


def _is_dead(process: psutil.Process) -> bool:
    # A zombie's other threads keep its ports and files open until they too have exited.
    return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1


def listening_socket() -> socket.socket:
    return socket.create_server(("127.0.0.1", 0), backlog=512)


def free_ports(count: int) -> list[int]:
    """Return ports for programs that cannot inherit a socket. Another process may take one first, so retry."""
    with ExitStack() as stack:
        return [stack.enter_context(listening_socket()).getsockname()[1] for _ in range(count)]
