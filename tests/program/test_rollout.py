"""Which clusters take a change together, and in what order."""

import pytest

from ranchstack.program.effects import guard
from ranchstack.program.rollout import turns
from ranchstack.program.stacks import Part, parts_of
from tests.support.applied import PROD, deployed, load
from tests.support.settings import changed, example, sample

NEW = {"versions": {"downstream": "v1.34.9+rke2r2"}}
FLUX = sample()["gitops"]["apps"]


class Fleet:
    def __init__(self, folder, waves, **settings):
        clusters = {name: {"wave": wave} for name, wave in waves.items()}
        self.folder, self.config = (
            folder,
            changed(example("existing-rancher", downstream=None), downstream=clusters, **settings),
        )
        self.outputs = deployed(load(folder, self.config))

    def turns(self, *, done=(), restarting=(), **edit):
        """The clusters in `done` have taken the edit already."""
        before = parts_of(load(self.folder, self.config).settings)
        environment = load(self.folder, changed(self.config, **edit))
        changes = [one for one in guard.changes(environment, PROD, self.outputs, {}) if one.part.cluster not in done]
        return turns(
            environment.settings, changes, self.outputs, before, [Part("downstream", one) for one in restarting]
        )

    def order(self, **arguments):
        return [(turn.wave, " ".join(turn.clusters)) for turn in self.turns(**arguments)]

    def stopped(self, name, *, in_turn):
        self.outputs["unfinishedParts"] = {f"downstream.{name}": {"result": "failed", "inTurn": in_turn}}


@pytest.fixture
def plain(tmp_path):
    return Fleet(tmp_path, dict.fromkeys(["ee", "dd", "cc", "bb", "aa"]))


@pytest.fixture
def waved(tmp_path):
    return Fleet(tmp_path, {"aa": None, "bb": 5, "cc": 5, "dd": 5, "ee": 1}, rollout={"maxParallel": 2})


def test_with_no_waves_one_cluster_goes_first_alone(plain):
    assert plain.order(**NEW) == [(1, "aa"), (2, "bb cc dd"), (2, "ee")]


def test_waves_go_in_order_within_max_parallel_and_a_cluster_with_none_goes_last(waved):
    assert waved.order(**NEW) == [(1, "ee"), (5, "bb cc"), (5, "dd"), (6, "aa")]
    assert [[part.cluster for part in turn.after] for turn in waved.turns(**NEW)][-1] == ["ee", "bb", "cc", "dd"]


@pytest.mark.parametrize(
    "edit",
    [
        {"backups": {"retention": 30}},
        {"downstream": {name: {"extraArgs": {"kubelet": {"max-pods": 150}}} for name in ("aa", "bb")}},
        {"downstream": {name: {"cloudProvider": "external"} for name in ("aa", "bb")}},
    ],
    ids=["schedule", "flag", "with consent"],
)
def test_any_setting_that_restarts_nodes_is_rolled_out(plain, edit):
    assert plain.order(**edit)[0] == (1, "aa")
    assert plain.order(**edit)[1][1].startswith("bb")


@pytest.mark.parametrize(
    "edit",
    [
        {"downstream": {"aa": {"description": "New"}, "bb": {"bindings": {"team": {"group": "okta_group://a"}}}}},
        {"downstream": {"aa": None, "ff": {"description": "New"}}},
        {"disposable": True},
    ],
    ids=["routine", "removed and added", "protection"],
)
def test_other_changes_wait_for_no_turn(plain, edit):
    assert plain.order(**edit) == []


def test_a_restart_that_only_the_preview_shows_is_rolled_out(plain):
    assert plain.order(restarting=["cc", "dd"]) == [(1, "cc"), (2, "dd")]


def test_a_cluster_that_never_had_nodes_takes_no_turn(plain):
    plain.outputs["kubeconfigs"] = {name: "text" for name in ("bb", "cc")}
    assert plain.order(**NEW) == [(1, "bb"), (2, "cc")]


@pytest.mark.parametrize(("fleet", "canary"), [("plain", "aa"), ("waved", "ee")])
def test_a_canary_from_an_earlier_up_must_still_be_healthy(request, fleet, canary):
    first, *_ = request.getfixturevalue(fleet).turns(done=[canary], **NEW)
    assert first.wave > 1
    assert first.after == (Part("downstream", canary),)


def test_one_clusters_own_change_waits_for_no_other(waved):
    [turn] = waved.turns(downstream={"bb": {"extraArgs": {"kubelet": {"max-pods": 150}}}})
    assert (turn.clusters, turn.after) == (["bb"], ())


def test_the_cluster_at_which_a_rollout_stopped_goes_first_again_though_its_spec_is_written(plain):
    plain.stopped("cc", in_turn=True)
    assert plain.order(restarting=["aa", "bb"]) == [(1, "cc"), (2, "aa bb")]


def test_a_cluster_that_was_failing_before_is_no_canary(plain):
    plain.stopped("aa", in_turn=False)
    assert plain.order(**NEW) == [(1, "bb"), (2, "cc dd ee"), (2, "aa")]
    assert plain.order() == []


def test_only_the_version_of_flux_follows_the_waves(tmp_path):
    fleet = Fleet(tmp_path, {"aa": 2, "bb": 1}, gitops={"aa": FLUX, "bb": FLUX}, versions={"flux": "2.18.3"})
    assert fleet.order(versions={"flux": "2.18.4"}) == [(1, "bb"), (2, "aa")]
    assert fleet.order(gitops={name: {"flux": {"version": "2.18.4"}} for name in ("aa", "bb")})[0] == (1, "bb")
    assert fleet.order(gitops={name: {"flux": {"interval": "1m"}} for name in ("aa", "bb")}) == []


@pytest.mark.parametrize(("fleet", "after"), [("plain", ["aa", "bb"]), ("waved", ["bb", "dd", "ee"])])
def test_a_resumed_rollout_that_no_setting_shows_checks_the_turns_before_it(request, fleet, after):
    fleet = request.getfixturevalue(fleet)
    fleet.outputs["unfinishedParts"] = {"downstream.cc": {"result": "pending", "inTurn": False}}
    [turn] = fleet.turns(restarting=["cc"])
    assert [part.cluster for part in turn.after] == after
