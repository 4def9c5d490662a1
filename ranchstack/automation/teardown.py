"""`destroy` of one environment. It works from the state, so it needs no valid settings."""

from dataclasses import replace

from .protection import Protection
from .report import Report
from .runner import Runner
from .selection import require_unused, select
from .state import root_of
from .update import Confirm, declined, require_unlocked


def destroy(runner: Runner, environment: str, confirm: Confirm | None) -> Report:
    counts = runner.backend.resource_counts()
    doomed = [stack for stack in select(list(counts), runner.options) if counts[stack]]
    require_unused(doomed, [stack for stack, count in counts.items() if count])
    require_unlocked(runner.backend, doomed)
    protection = Protection(runner.backend, runner.backend.states(doomed), runner.options.allow)
    protection.require_consent_to_destroy()
    protection.let_go_of_retained()
    partly = list(filter(protection.stays_in_state, doomed))
    with protection.lifted():
        if confirm and doomed:
            plan = Report(environment, "preview", runner.destroy(doomed, planning=True, sparing=partly))
            if not plan.ok:
                return plan
            if not confirm(plan):
                raise declined()
        reports = runner.destroy(doomed, planning=False, sparing=partly)
    for stack in (report.stack for report in reports if report.done and report.stack in partly):
        # Its outputs describe what is gone, and would be read as if it still ran.
        with runner.backend.editing(stack) as deployment:
            root_of(deployment["resources"]).pop("outputs", None)
    return Report(environment, "destroy", [replace(one, kept=protection.kept(one.stack)) for one in reports])
