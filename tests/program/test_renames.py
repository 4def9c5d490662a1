"""A cluster gets another name in Rancher, or another key by mistake."""

import pytest

from ranchstack.program.effects import guard
from ranchstack.program.layers.downstream.record import predecessors
from tests.support.applied import PROD, changes, deployed, load, refusals
from tests.support.checks import problems, resources
from tests.support.settings import changed, example

RENAME = {"downstream.apps": "downstream.apps.cluster"}
BASE = example("existing-rancher", disposable=True)
APPS = BASE["downstream"]["apps"]


def renamed(**edit):
    return {"downstream": {"apps": None, "east": changed(APPS, **edit)}}


def test_a_display_name_renames_what_rancher_can_and_is_a_badge_on_rke2(tmp_path):
    clusters = {"apps": {"displayName": " Côte  est "}, "edge": {"kind": "imported", "displayName": "depot"}}
    found = resources(tmp_path, changed(BASE, downstream=clusters))
    apps = found["downstream.apps.cluster"]["inputs"]
    assert (apps["name"], apps["annotations"]["ui.rancher/badge-text"]) == ("apps", "Côte est")
    assert found["downstream.edge.cluster"]["inputs"]["name"] == "depot"
    legacy = resources(tmp_path, example("rke1", disposable=True, downstream={"legacy": {"displayName": "old"}}))
    assert legacy["downstream.legacy.cluster"]["inputs"]["name"] == "old"


@pytest.mark.parametrize(
    ("edge", "words"),
    [
        ({"kind": "imported", "displayName": "East coast"}, "such as east-coast"),
        ({"displayName": "two\nlines"}, "one line"),
        ({"displayName": " "}, "one line"),
        ({"displayName": "x" * 64}, "one line"),
        ({"displayName": "Apps"}, "already names downstream.apps"),
        ({"displayName": "SHOP"}, "already names downstream.apps"),
        ({"displayName": "local"}, "Rancher's own cluster"),
    ],
)
def test_a_display_name_that_cannot_work_is_refused(tmp_path, edge, words):
    found = problems(tmp_path, changed(BASE, downstream={"apps": {"displayName": "Shop"}, "edge": edge}))
    assert found.keys() == {"downstream.edge.displayName"}
    assert words in found["downstream.edge.displayName"]


def test_a_display_name_restarts_nothing_and_needs_no_consent(tmp_path):
    assert changes(tmp_path, changed(BASE, disposable=False), downstream={"apps": {"displayName": "Shop"}}) == []


@pytest.mark.parametrize("disposable", [True, False])
@pytest.mark.parametrize("edit", [{}, {"description": "New", "wave": 2, "bindings": None}])
def test_a_new_key_with_the_same_settings_needs_one_consent_in_any_environment(tmp_path, disposable, edit):
    found = changes(tmp_path, changed(BASE, disposable=disposable), **renamed(**edit))
    assert refusals(found) == RENAME
    assert [change.is_rename for change in found] == [True]
    assert "keep the key apps and set displayName" in guard.problems(found, [])[0].message
    assert refusals(found, "downstream.apps.cluster") == {}


@pytest.mark.parametrize(
    "east", [{"kind": "imported"}, changed(APPS, ingress="none"), changed(APPS, kubernetesVersion="v1.34.8+rke2r1")]
)
def test_a_disposable_cluster_gives_way_to_a_different_one_without_consent(tmp_path, east):
    assert refusals(changes(tmp_path, BASE, downstream={"apps": None, "east": east})) == {}


def test_removing_one_of_two_that_are_alike_is_no_rename(tmp_path):
    config = changed(BASE, downstream={"apps": {"bindings": None}, "east": changed(APPS, bindings=None)})
    assert refusals(changes(tmp_path, config, downstream={"apps": None})) == {}


def test_the_consent_is_still_needed_after_a_run_that_only_created_the_new_cluster(tmp_path):
    outputs, environment = deployed(load(tmp_path, BASE)), load(tmp_path, changed(BASE, **renamed()))
    recorded = {"east": predecessors("east", environment.settings, outputs)}
    outputs |= {"clusterIds": {"apps": "c-m-1", "east": "c-m-2"}, "downstreamPredecessors": recorded}
    assert refusals(guard.changes(environment, PROD, outputs, {})) == RENAME
    assert predecessors("east", environment.settings, outputs) == ["apps"]
    assert predecessors("east", environment.settings, outputs | {"clusterIds": {"east": "c-m-2"}}) == []


def test_a_state_of_0_2_0_is_compared_by_what_its_outputs_show(tmp_path):
    def refused(ranges):
        outputs = {"clusterIds": {"apps": "c-m-1"}, "downstreamKinds": {"apps": "rke2"}, "kubeconfigs": {"apps": "x"}}
        environment = load(tmp_path, changed(BASE, **renamed()))
        return refusals(guard.changes(environment, PROD, outputs | {"downstreamRanges": {"apps": ranges}}, {}))

    assert refused(["10.60.0.0/16", "10.61.0.0/16"]) == RENAME
    assert refused(["10.42.0.0/16", "10.43.0.0/16"]) == {}


def test_a_setting_that_follows_the_clusters_name_does_not_hide_a_rename(tmp_path):
    own = {"authorizedEndpoint": {"fqdn": "${ranchstack:cluster}.k8s.example.com"}}
    found = changes(tmp_path, changed(BASE, downstream={"apps": own}), **renamed(**own))
    assert refusals(found) == RENAME
