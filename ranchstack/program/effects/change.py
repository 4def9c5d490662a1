"""One setting's difference from what a stack last applied."""

from dataclasses import dataclass

from ranchstack.components.effects import Effect

from ..stacks import Part, StackId


@dataclass(frozen=True, kw_only=True)
class Change:
    setting: str
    """Its path, such as `gitops.apps.flux.path`."""
    effect: Effect
    words: str
    """The effect as a reviewer reads it, such as "restarts Rancher's pods". A routine change may have none."""
    stack: StackId
    part: Part
    resource: str | None = None
    """The logical name of the step under which a plan shows it."""
    consent: str | None = None
    """The name for `--allow`, if this environment needs one for the change."""
    covers: tuple[str, ...] = ()
    """Patterns, for `fnmatch`, of the logical names that its consent also allows to be deleted or replaced."""
    deletes: tuple[str, ...] = ()
    """Patterns of the retained resources that it deletes all the same."""
    edit: str = "this change"
    """What was edited, such as "going from 21 to 1"."""
    way_out: str = ""
    """For a setting that cannot change."""
    is_rename: bool = False
    """Whether it removes a cluster whose settings a new one has."""
