"""The Pulumi program: an environment's settings, its layers, and the wiring between them."""

from collections.abc import Callable
from contextvars import ContextVar

from . import system
from .collector import collect_seldom

# What `run()` does instead while `check` runs a project's own code under mocks.
OFFLINE_RUN: ContextVar[Callable[[], None] | None] = ContextVar("offline_run", default=None)


def run() -> None:
    """Deploy the current stack. This is all that a project's `__main__.py` has to call."""
    system.exit_if_unsupported()
    if offline_run := OFFLINE_RUN.get():
        return offline_run()
    collect_seldom()
    import pulumi

    from .main import main

    pulumi.run(main)
