"""Reads the outputs of a stack of the same project."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import pulumi
from pulumi import Output

from ranchstack.components.errors import Refused, Waiting

from . import request
from .outputs import Publication, secret_outputs
from .stacks import StackId

T = TypeVar("T")


class UpstreamPending(Waiting):
    def __init__(self, stack: StackId, entry: str | None = None) -> None:
        what = entry or "its outputs"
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
        if request.is_absent(stack) and str(stack) != pulumi.get_stack():
            return cls(stack)
        full_name = f"{pulumi.get_organization()}/{pulumi.get_project()}/{stack}"
        reference = pulumi.StackReference(f"outputs.{stack}", full_name)
        values = await reference.outputs.future()  # None if any is unknown
        if values is None or (not values and request.has_outputs(stack)):
            raise Refused.because(
                str(stack),
                "the backend did not return this stack's outputs. Without them the guards would take a deployed stack "
                "for a new one. Try again, and if it happens again, move the state to a bucket (docs/state.md).",
            )
        secret_keys = await reference.secret_output_names.future()
        if secret_keys is None:
            secret_keys = list(values) if await reference.outputs.is_secret() else []
        return cls(stack, dict(values), frozenset(secret_keys))

    def require_readable(self) -> None:
        """Newer engines hand over an empty map for a secret that they cannot decrypt. We never publish one."""
        if unreadable := sorted(name for name in secret_outputs() if self.values.get(name) == {}):
            raise Refused.because(
                str(self.stack),
                f"its secret outputs ({', '.join(unreadable)}) cannot be decrypted. "
                "All stacks of an environment must use one passphrase or key.",
            )

    def get(self, publication: Publication[T], cluster: str | None) -> T:
        fields = {}
        for name, key in publication.fields.items():
            value = key.get(self.values)
            if cluster and isinstance(value, dict):
                value = value.get(cluster)
            if value is None:
                entry = f"{key.name}.{cluster}" if publication.entries_are_shared else f"cluster {cluster}"
                raise UpstreamPending(self.stack, cluster and entry)
            if not isinstance(value, str):
                message = f"its output {key.name} is not text. Run `up` on that stack again."
                raise Refused.because(str(self.stack), message)
            is_secret = key.secret or key.name in self.secret_keys
            fields[name] = Output.secret(value) if is_secret else Output.from_input(value)
        return publication.type(**fields)
