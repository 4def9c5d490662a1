"""Reading the outputs of a stack of the same project."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pulumi
from pulumi import Output

from ranchstack.components.errors import Refused, Waiting

from .layers import StackId
from .published import SECRET_OUTPUTS, Publication

T = TypeVar("T")

# What the commands know of the backend, and the program cannot find out.
_ABSENT = "RANCHSTACK_ABSENT_STACKS"
_WITH_OUTPUTS = "RANCHSTACK_STACKS_WITH_OUTPUTS"


def absent(stacks: Iterable[StackId]) -> dict[str, str]:
    """Return variables that tell a preview which stacks do not exist yet. A reference to one would fail."""
    return {_ABSENT: " ".join(map(str, stacks))}


def with_outputs(stack: StackId) -> dict[str, str]:
    """Return variables that tell the program not to believe a reference that finds no outputs in `stack`."""
    return {_WITH_OUTPUTS: str(stack)}


def _is_named(stack: StackId, variable: str) -> bool:
    return str(stack) in os.environ.get(variable, "").split()


def is_said_to_exist(stack: StackId) -> bool:
    """Return whether a command has listed the backend's stacks, and has found this one."""
    return _ABSENT in os.environ and not _is_named(stack, _ABSENT)


class UpstreamPending(Waiting):
    def __init__(self, stack: StackId, cluster: str | None = None) -> None:
        what = f"cluster {cluster}" if cluster else "its outputs"
        super().__init__("upstream", f"stack {stack} has not published {what} yet. Run `up` on that stack first.")


@dataclass(frozen=True)
class StackOutputs:
    stack: StackId
    values: dict[str, Any] = field(default_factory=dict, repr=False)
    secret_keys: frozenset[str] = frozenset()
    """The outputs that hold a secret. Their `values` are plain, so whatever passes one on must mark it again."""

    @classmethod
    async def read(cls, stack: StackId) -> "StackOutputs":
        # The running stack always exists, if only in a temporary backend.
        if _is_named(stack, _ABSENT) and str(stack) != pulumi.get_stack():
            return cls(stack)
        full_name = f"{pulumi.get_organization()}/{pulumi.get_project()}/{stack}"
        reference = pulumi.StackReference(f"outputs.{stack}", full_name)
        values = await reference.outputs.future()  # None if any is unknown
        if values is None or (not values and _is_named(stack, _WITH_OUTPUTS)):
            raise Refused.because(
                str(stack),
                "the backend did not return this stack's outputs. Without them the guards would take a deployed stack "
                "for a new one. Try again, and if it lasts, move the state to a bucket (docs/state.md).",
            )
        secret_keys = await reference.secret_output_names.future()
        if secret_keys is None:
            secret_keys = list(values) if await reference.outputs.is_secret() else []
        return cls(stack, dict(values), frozenset(secret_keys))

    def require_readable(self) -> None:
        """Newer engines hand over an empty map for a secret that they cannot decrypt. We never publish one."""
        if unreadable := sorted(key for key in SECRET_OUTPUTS if self.values.get(key) == {}):
            raise Refused.because(
                str(self.stack),
                f"its secret outputs ({', '.join(unreadable)}) cannot be decrypted. "
                "All stacks of an environment must use one passphrase or key.",
            )

    def get(self, publication: Publication[T], cluster: str | None) -> T:
        fields = {}
        for name, key in publication.keys.items():
            value = self.values.get(key)
            if cluster and isinstance(value, dict):
                value = value.get(cluster)
            if value is None:
                raise UpstreamPending(self.stack, cluster)
            if not isinstance(value, str):
                raise Refused.because(str(self.stack), f"its output {key} is not text. Run `up` on that stack again.")
            is_secret = key in SECRET_OUTPUTS or key in self.secret_keys
            fields[name] = Output.secret(value) if is_secret else Output.from_input(value)
        return publication.type(**fields)
