"""Describes a resource as the policy rules see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# The engine and the SDK substitute this for text that a preview cannot know.
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


@dataclass(frozen=True)
class Record:
    """A resource as a rule sees it. `inputs` are under Pulumi's wire names."""

    type: str
    name: str
    inputs: Mapping[str, Any]
    protect: bool = False

    def input(self, path: str) -> Any:
        """Return the value at a dotted path, None if there is none, or `UNKNOWN`."""
        found: Any = self.inputs
        for key in path.split("."):
            if not isinstance(found, Mapping):
                return UNKNOWN if found == UNKNOWN else None
            found = found.get(key)
        return found


def listed(value: Any) -> Sequence[Any]:
    """Return the value as a list. IAM writes a list of one without the brackets."""
    return value if isinstance(value, list) else [] if value is None else [value]
