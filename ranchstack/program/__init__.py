"""The Pulumi program: an environment's settings, its layers, and the wiring between them."""

from collections.abc import Callable
from contextvars import ContextVar

from . import system
from .collector import collect_seldom
from .extensions.extension import Extend, Extension

__all__ = ["OFFLINE_RUN", "Extension", "run"]

# What `run()` calls instead while a command runs a project's own code under mocks.
OFFLINE_RUN: ContextVar[Callable[[Extend | None], None] | None] = ContextVar("offline_run", default=None)


def run(*, extend: Extend | None = None) -> None:
    """Deploy the current stack. This is all that a project's `__main__.py` has to call.

    `extend` maps a layer's name to a function that adds resources to that layer. See docs/extend.md.
    """
    system.exit_if_unsupported()
    if offline_run := OFFLINE_RUN.get():
        return offline_run(extend)
    collect_seldom()
    import pulumi

    from .main import main

    pulumi.run(lambda: main(extend))
