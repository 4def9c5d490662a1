"""The Pulumi program: an environment's settings, its layers, and the wiring between them."""

from . import system
from .collector import collect_seldom


def run() -> None:
    """Deploy the current stack. This is all that a project's `__main__.py` has to call."""
    system.exit_if_unsupported()
    collect_seldom()
    import pulumi

    from .main import main

    pulumi.run(main)
