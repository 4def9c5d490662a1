"""Three clusters with Flux and no waves share one stack, under ranchstack's commands and under plain Pulumi."""

import pytest

from tests.support.fleet import CONTRACTOR, NEW, OLD, Fleet, last_layer, steps, turns
from tests.support.settings import sample

pytestmark = [pytest.mark.long, pytest.mark.step]

NAMES = ("aa", "bb", "cc")
FLUX = sample()["gitops"]["apps"]


@pytest.fixture(scope="module")
def fleet(open_lab):
    clusters = {name: {} for name in NAMES}
    clusters["aa"]["readyTimeoutSeconds"] = 10
    fleet = Fleet(open_lab, clusters, disposable=True, gitops={"aa": FLUX, "bb": FLUX}, versions={"flux": "2.18.3"})
    fleet.edit_template(bindings={"contractor": CONTRACTOR})
    fleet.report("up")
    return fleet


def test_plain_pulumi_sends_one_cluster_first_and_stops_if_it_fails(fleet):
    fleet.events()
    fleet.lab.world.withhold("nodes:aa")
    fleet.lab.change(versions={"downstream": NEW})
    assert "the rollout stopped at downstream.aa" in fleet.lab.pulumi("up", "-s", "prod", "-yf", status=None).stdout
    assert fleet.versions() == {"aa": NEW, "bb": OLD, "cc": OLD}


def test_access_is_revoked_on_the_clusters_that_a_stopped_rollout_holds(fleet):
    fleet.edit_template(bindings={"contractor": None})
    report = fleet.report("up", status=1)
    assert turns(report) == [(1, ["aa"], "failed"), (2, ["bb", "cc"], "not started")]
    assert fleet.clusters_with(CONTRACTOR) == set()
    assert fleet.versions() == {"aa": NEW, "bb": OLD, "cc": OLD}


def test_the_rollout_resumes_and_flux_follows_in_the_same_order(fleet):
    fleet.lab.world.withhold()
    fleet.lab.change(versions={"flux": "2.18.4"})
    report = fleet.report("up")
    assert [(turn["layer"], turn["clusters"], turn["result"]) for turn in report["rollout"]] == [
        ("downstream", ["aa"], "succeeded"),
        ("downstream", ["bb", "cc"], "succeeded"),
        ("gitops", ["aa"], "succeeded"),
        ("gitops", ["bb"], "succeeded"),
    ]
    assert set(fleet.versions().values()) == {NEW}
    assert fleet.lab.outputs()["fluxVersions"] == {"aa": "2.18.4", "bb": "2.18.4"}
    assert last_layer(fleet.report("up"))["attempts"] == 0
    fleet.lab.assert_up_to_date()


def test_a_cluster_is_deleted_with_its_flux_while_another_waits(fleet):
    fleet.lab.world.withhold("nodes:dd")
    fleet.lab.change(downstream={"bb": None, "dd": {"ingress": "traefik"}}, gitops={"bb": None})
    report = fleet.report("up", status=3)
    assert {"delete downstream.bb.cluster", "delete gitops.bb.flux2"} <= steps(report)
    assert fleet.versions().keys() == {"aa", "cc", "dd"}
    outputs = fleet.lab.outputs()
    assert (outputs["kubeconfigs"].keys(), outputs["fluxVersions"].keys()) == ({"aa", "cc"}, {"aa"})


def test_layer_runs_one_cluster_and_changes_nothing_beneath_it_unasked(fleet):
    fleet.edit_template(description="From the template")
    assert steps(fleet.report("up", "--layer", "downstream.cc")) == {"update downstream.cc.cluster"}
    fleet.lab.world.withhold()
    assert "update downstream.aa.cluster" in steps(fleet.report("up"))
    fleet.lab.assert_up_to_date()
