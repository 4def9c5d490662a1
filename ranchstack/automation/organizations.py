"""Which organization on Pulumi Cloud an environment's stacks belong to."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ranchstack.components.errors import Refused
from ranchstack.program.config.settings import Organization

SETTING = "organization"


def checked(written: Any) -> str | None:
    """Validate this one setting, for the commands that work although the others are not valid."""
    try:
        return None if written is None else TypeAdapter[str](Organization).validate_python(str(written))
    except ValidationError:
        raise Refused.because(SETTING, f"{written!r} is not the name of an organization, such as acme.") from None


def require_one_owner(environment: str, counts: Mapping[str, int]) -> None:
    """Refuse to guess between owners. `counts` are resource counts by stack, under the names that `stack ls` prints.

    That command lists the stacks of all the user's organizations, and omits the owner only for the default one.
    """
    others = [name for name in counts if "/" in name]
    ours_are_deployed = any(count for name, count in counts.items() if name not in others)
    if in_question := [name for name in others if counts[name] or not ours_are_deployed]:
        owners = sorted({name.partition("/")[0] for name in in_question})
        raise Refused.because(
            SETTING,
            f"is not set, and {environment} has stacks in {' and '.join(owners)}, outside your default organization. "
            f"Name the right one in Pulumi.{environment}.yaml, as in `ranchstack:{SETTING}: {owners[0]}`.",
        )
