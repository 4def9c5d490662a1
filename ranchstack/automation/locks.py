"""The locks that keep two runs from changing an environment at once."""

import hashlib
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import platformdirs
import psutil
from filelock import FileLock, Timeout

from ranchstack.components.errors import Refused
from ranchstack.program.stacks import StackId

LOCKED = "the stack is currently locked"
_OWNER = re.compile(r"created by (?P<user>\S*)@(?P<host>\S+) \(pid (?P<pid>\d+)\) at (?P<since>\S+)")


@dataclass(frozen=True)
class Lock:
    """The engine's lock on a stack. Pulumi Cloud does not say whose it is."""

    stack: StackId
    user: str = "someone"
    host: str = "another machine"
    pid: int = 0
    since: datetime | None = None

    @classmethod
    def named_in(cls, stack: StackId, message: str) -> list["Lock"]:
        owners = _OWNER.finditer(message)
        found = [
            cls(stack, one["user"], one["host"], int(one["pid"]), datetime.fromisoformat(one["since"]))
            for one in owners
        ]
        return found or ([cls(stack)] if LOCKED in message else [])

    @property
    def alive(self) -> bool | None:
        """Whether its process is still running, or None if that process is on another machine."""
        if self.host != socket.gethostname() or self.since is None:
            return None
        try:
            process = psutil.Process(self.pid)
            # A process that began after the lock was taken has only reused the id.
            return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= self.since.timestamp() + 2
        except psutil.NoSuchProcess:
            return False

    def __str__(self) -> str:
        if self.since is None:
            return "an update is in progress"
        minutes, seconds = divmod(int((datetime.now(UTC) - self.since).total_seconds()), 60)
        return f"locked by {self.user} on {self.host} (process {self.pid}) for {minutes} min {seconds} s"


@contextmanager
def local_lock(environment: str, *identity: str) -> Iterator[None]:
    """Lock the environment on this machine. The engine locks only one stack at a time, so two runs could interleave."""
    folder = platformdirs.user_cache_path("ranchstack", ensure_exists=True) / "runs"
    folder.mkdir(exist_ok=True)
    lock = FileLock(folder / hashlib.sha256(repr((environment, identity)).encode()).hexdigest()[:16], timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise Refused.because(environment, "another run on this machine is changing it. Wait for that one.") from None
    try:
        yield
    finally:
        lock.release()
