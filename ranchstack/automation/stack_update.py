"""The order within one stack's update: access is revoked first, then what needs no rollout runs, then each turn."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ranchstack.program.stacks import Part

from .ownership import parts_by_urn
from .partial_runs import PartialRuns
from .report import LayerReport, Result
from .rollouts import Rollout


def update_in_turns(
    runs: PartialRuns, chosen: set[Part], preview: LayerReport, rollouts: Sequence[Rollout], *, has_refresh: bool
) -> LayerReport:
    """Update the `chosen` parts, whose plan is `preview`. `rollouts` are those of the stack's layers."""
    stack, pending = preview.stack, chosen - runs.finished
    turns = [(rollout, turn) for rollout in rollouts for turn in rollout.turns if pending.intersection(turn.parts)]
    to_come = {turn: pending.intersection(turn.parts) for _, turn in turns}

    def held() -> set[Part]:
        return set[Part]().union(*to_come.values())

    def due() -> set[Part]:
        """Return the parts that wait for no turn, neither their own nor that of a part that they read."""
        later = held()
        return {part for part in pending - later - runs.finished if not any(map(part.reads, later))}

    if runs.parts and runs.parts <= runs.finished:
        runs.record_inputs()
    if len({part.cluster for part in pending} - {None}) > 1:
        runs.revoke(preview.steps)
    # If the others have nothing to change, they need no run of their own, and go with the last turn.
    if not turns or has_refresh or not preview.done or _changes_more_than(preview, pending - due()):
        runs.run(due())
    stops = []
    for rollout, turn in turns:
        if stop := rollout.start(turn, stack):
            stops.append(stop)
            continue
        own = to_come.pop(turn)
        runs.run({part for part in due() if not to_come or part in own or any(map(part.reads, own))}, turn=own)
        for part in own:
            rollout.note(part, Result.SUCCEEDED if part in runs.finished else runs.stopped.get(part, Result.FAILED))
    runs.revoke(preview.steps)
    if not stops:
        return runs.report()
    return _with_stop(runs.report(), next((stop for stop in stops if not stop.postponed), stops[0]), held())


def _changes_more_than(preview: LayerReport, parts: Collection[Part]) -> bool:
    owners = parts_by_urn([{"urn": step.urn} for step in preview.steps])
    return any(owners.get(step.urn) not in parts for step in preview.steps)


def _with_stop(report: LayerReport, stop: LayerReport, held: set[Part]) -> LayerReport:
    """Return `report` with the reason why the `held` parts did not have their turn."""
    failed = [one for one in (report, stop) if one.result is Result.FAILED]
    failed_as_a_whole = report.result is Result.FAILED and not report.unfinished
    return replace(
        report,
        result=Result.FAILED if failed else Result.WAITING,
        error="\n".join(filter(None, [report.error, stop.error])),
        refused=bool(failed) and all(one.refused for one in failed),
        problems=[*report.problems, *stop.problems],
        postponed=stop.postponed and report.done,
        unfinished={} if failed_as_a_whole else dict.fromkeys(held, Result.WAITING) | dict(report.unfinished),
    )
