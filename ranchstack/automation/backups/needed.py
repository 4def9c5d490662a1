"""The backups that a run must take before its first change, and what it says when it cannot."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.config.settings import LOCAL, RANCHER_DATA
from ranchstack.program.request import how_to_allow
from ranchstack.program.stacks import StackId
from ranchstack.program.versions.sets import part_of

from ..report import BackupTaken
from ..runner import Runner
from .inventory import is_running
from .taking import USUAL_SECONDS, Servers, take


@dataclass(frozen=True, kw_only=True)
class NeededBackup:
    key: str
    """rancher, kubernetes or downstream.NAME."""
    setting: str
    reason: str
    """The change that needs it, as a clause."""
    stack: StackId
    source: str | None
    """What takes it, if anything can."""

    def refusal(self, obstacle: str) -> Problem:
        fix = f"or, to go ahead with no backup, {how_to_allow(f'no-backup:{self.key}')}"
        return Problem(self.setting, f"{self.reason}, but {obstacle}; {fix}.")


def is_waived(key: str, allow: Collection[str]) -> bool:
    return f"no-backup:{key}" in allow or f"backed-up:{key}" in allow


def source_for(key: str, sources: Collection[str], outputs: Mapping[str, Any]) -> str | None:
    """The management cluster's etcd holds Rancher's data, which is all that can be saved of one on AKS."""
    if cluster := part_of(key).cluster:
        return cluster if cluster in sources else None
    choices = [RANCHER_DATA, LOCAL] if key == "rancher" else [LOCAL, RANCHER_DATA]
    return next((source for source in choices if source in sources and is_running(outputs, source)), None)


def back_up(
    runner: Runner, needed: Sequence[NeededBackup], outputs: Mapping[str, Any], servers: Servers | None
) -> list[BackupTaken]:
    """Take one backup of each source. Raises `Refused` if any fails."""
    stacks = {str(one.source): one.stack for one in needed}
    for source, stack in stacks.items():
        runner.observer.progressed(stack, f"backing up {source} first")
    seconds = min(USUAL_SECONDS, runner.options.timeout_seconds)
    outcomes = take(runner.engine, servers, outputs, list(stacks), seconds) if stacks else {}
    taken, failures = [], []
    for one in needed:
        if isinstance(outcome := outcomes[str(one.source)], str):
            failures.append(one.refusal(f"the backup of {one.source} failed: {outcome}. Fix that"))
        else:
            taken.append(BackupTaken(str(one.source), outcome.name, one.reason))
            runner.observer.backed_up(taken[-1])
    if failures:
        raise Refused(failures)
    return taken
