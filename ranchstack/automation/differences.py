"""Which of a resource's fields a step changes, and from what to what."""

from pulumi.automation import StepEventMetadata

from .report import Diff
from .values import differences


def diffs_of(step: StepEventMetadata) -> tuple[Diff, ...]:
    if not step.old or not step.new:
        return ()
    return tuple(differences(dict(step.old.inputs or {}), dict(step.new.inputs or {})))
