"""Tells a project's own resources from ours, in a running program and in a state."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..stacks import Part

COMPONENT = "ranchstack-extension:index:Part"
"""The type of the parent that `layer.options` gives. It is outside `ranchstack:`, which marks resources as ours."""

EXTENDING: ContextVar[Part | None] = ContextVar("extending", default=None)
"""The part whose function is running. The tasks and callbacks that the function starts inherit it."""


@contextmanager
def extending(part: Part | None) -> Iterator[None]:
    token = EXTENDING.set(part)
    try:
        yield
    finally:
        EXTENDING.reset(token)


def is_extension(urn: str) -> bool:
    """Return whether the resource is the parent that `layer.options` gives, or is below it."""
    return urn.split("::", 3)[2].partition("$")[0] == COMPONENT
