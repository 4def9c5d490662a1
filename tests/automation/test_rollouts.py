"""What lets a turn start."""

import threading
from types import SimpleNamespace

import pytest

from ranchstack.automation import Observer, Refused, Result, RunOptions
from ranchstack.automation.health import Health
from ranchstack.automation.rollouts import Rollout
from ranchstack.program.health.symptoms import Verdict
from ranchstack.program.rollout import Turn
from ranchstack.program.stacks import Part, StackId

STACK = StackId("prod")


def rollout(layer, *names, wave=None, earlier=(), back_up=lambda parts: None, patience=0):
    """Return a rollout with a wave for each of `names`."""
    engine = SimpleNamespace(interrupted=threading.Event())
    runner = SimpleNamespace(options=RunOptions(wave=wave), engine=engine, observer=Observer())
    turns = [Turn(number, (Part(layer, name),)) for number, name in enumerate(names, 1)]
    settings = SimpleNamespace(downstream={"canary": SimpleNamespace(ready_timeout_seconds=patience)})
    return Rollout(runner, SimpleNamespace(name="prod", settings=settings), turns, back_up, lambda: earlier)


def run(one, failing=()):
    """Return the stop of each turn, or None for one that ran."""
    stops = []
    for turn in one.turns:
        stops.append(one.start(turn, STACK))
        if stops[-1] is None:
            one.note(turn.parts[0], Result.FAILED if turn.parts[0].cluster in failing else Result.SUCCEEDED)
    return stops


def test_a_failed_turn_stops_the_later_ones_before_their_snapshots():
    taken = []
    clusters = rollout("downstream", "aa", "bb", "cc", back_up=taken.extend)
    assert "stopped at bb" in run(clusters, failing=["bb"])[2].error
    assert [part.cluster for part in taken] == ["aa", "bb"]
    assert [turn.result for turn in clusters.reports()] == ["succeeded", "failed", "not started"]


def test_a_snapshot_that_fails_stops_the_rollout_at_its_turn():
    def back_up(parts):
        if parts[0].cluster == "bb":
            raise Refused.because("versions.downstream", "the backup of bb failed")

    first, second, third = run(rollout("downstream", "aa", "bb", "cc", back_up=back_up))
    assert (first, second.result, third.result) == (None, Result.FAILED, Result.WAITING)


@pytest.mark.parametrize(("patience", "starts"), [(3600, True), (0, False)])
def test_a_turn_waits_for_an_earlier_cluster_that_is_updating_until_its_timeout(monkeypatch, patience, starts):
    canary, updating = Part("downstream", "canary"), Health(((Verdict.INCONCLUSIVE, "canary is updating"),))
    answers = [updating, updating, Health()]
    monkeypatch.setattr("ranchstack.automation.rollouts._POLL_SECONDS", 0)
    monkeypatch.setattr(Rollout, "_health_of", lambda self, parts: {canary: answers.pop(0)})
    clusters = rollout("downstream", "east", patience=patience)
    clusters.turns = [Turn(2, clusters.turns[0].parts, after=(canary,))]
    [stop] = run(clusters)
    assert (stop is None, answers == []) == (starts, starts)
    assert starts or (stop.result, stop.error.splitlines()[1]) == (Result.FAILED, "canary is updating")


def test_flux_stays_as_it_is_while_the_clusters_rollout_is_stopped():
    clusters = rollout("downstream", "aa", "bb")
    run(clusters, failing=["aa"])
    first, second = run(rollout("gitops", "bb", "cc", earlier=[clusters]))
    assert "rollout of downstream must finish first" in first.error
    assert not (first.postponed or second.postponed)


@pytest.mark.parametrize(("canary", "runs"), [("aa", True), ("bb", False)])
def test_with_wave_flux_goes_only_as_far_as_the_clusters_have(canary, runs):
    clusters = rollout("downstream", "aa", "bb", wave=1)
    assert run(clusters)[1].postponed
    first, second = run(rollout("gitops", canary, "cc", wave=1, earlier=[clusters]))
    assert (first is None, second.postponed) == (runs, True)
