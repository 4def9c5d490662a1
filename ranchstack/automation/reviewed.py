"""Whether a step is one that a reviewer saw. A plan may be applied days later, in several runs, or a second time."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .ownership import part_of
from .placeholders import LATER
from .report import Diff, Step
from .resource_types import PROVIDER_PREFIX
from .values import SECRET

# What each operation can turn into: a value that was unknown turns out the same, or a run stops half way through it.
_LESSER = {
    "create": ("update",),
    "update": ("protect", "unprotect"),
    "replace": ("create", "update", "delete", "forget", "protect", "unprotect"),
    "delete": ("forget",),
}


def unreviewed(steps: Iterable[Step], reviewed: Iterable[Step]) -> list[Step]:
    """Return those of a stack's `steps` that go beyond the `reviewed` ones."""
    by_name, created, created_offline = defaultdict(list), set(), set()
    for step in reviewed:
        by_name[step.type, step.name].append(step)
        if step.operation == "create" and (part := part_of(step.urn)):
            created.add(part)
            created_offline |= {(part, step.type)} if step.offline else set()

    def is_covered(step: Step) -> bool:
        # The offline graph cannot know the number of a key or a server token, or the name that a binding keeps.
        if step.operation == "create":
            part = part_of(step.urn)
            if (part, step.type) in created_offline or (step.offline and part in created):
                return True
        return is_incidental(step) or any(_covers(one, step) for one in by_name[step.type, step.name])

    return [step for step in steps if not is_covered(step)]


def is_incidental(step: Step) -> bool:
    """Return whether it only creates a provider or gives one a new credential, which changes no server."""
    # A renewed token reaches the providers that use it, and no preview can show that before the token exists.
    only_secrets = all(diff.old == diff.new == SECRET for diff in step.diffs)
    return step.type.startswith(PROVIDER_PREFIX) and step.operation in ("create", "update") and only_secrets


def _covers(reviewed: Step, step: Step) -> bool:
    operations = (reviewed.operation, *_LESSER.get(reviewed.operation, ()))
    return step.operation in operations and all(any(_shows(one, diff) for one in reviewed.diffs) for diff in step.diffs)


def _shows(reviewed: Diff, diff: Diff) -> bool:
    if reviewed.new == LATER and diff.path.startswith((f"{reviewed.path}.", f"{reviewed.path}[")):
        return True
    # The old value counts too, or an old plan could undo what a later one has applied.
    return (reviewed.path, reviewed.old) == (diff.path, diff.old) and _may_become(reviewed.new, diff.new)


def _may_become(reviewed: Any, value: Any) -> bool:
    if isinstance(reviewed, dict) and isinstance(value, dict):
        return all(_may_become(reviewed.get(key), value.get(key)) for key in reviewed.keys() | value.keys())
    if isinstance(reviewed, list) and isinstance(value, list):
        return len(reviewed) == len(value) and all(map(_may_become, reviewed, value))
    return reviewed in (LATER, value)
