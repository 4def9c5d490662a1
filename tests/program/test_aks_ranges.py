"""Address ranges that AKS rejects stop a new cluster, and never one that already runs with them."""

import pytest

from ranchstack.program.config.parsing import parse
from ranchstack.program.layers.cluster.aks import guards as aks
from tests.support.checks import problems
from tests.support.settings import sample

SMALL = {"network": {"podCidr": "10.244.0.0/22"}}
RUNNING = {"clusterIdentifier": "dev.hcp.eastus2.azmk8s.io"}


def refusals(cluster, deployed, **changes):
    parsed = parse(sample(cluster=cluster, **changes), [])
    assert parsed.problems == []
    found = aks.problems(parsed.settings, parsed.settings.cluster, deployed)
    return {problem.setting.removeprefix("cluster.network."): problem.message for problem in found}


@pytest.mark.parametrize(
    ("cluster", "setting", "words"),
    [
        ({"network": {"serviceCidr": "172.30.0.0/16"}}, "serviceCidr", "AKS reserves"),
        ({"network": {"serviceCidr": "192.0.2.0/25"}}, "serviceCidr", "AKS reserves"),
        ({"network": {"podCidr": "172.16.0.0/12"}}, "podCidr", "AKS reserves"),
        ({"network": {"addressSpace": "172.16.0.0/12", "subnetCidr": "172.16.0.0/22"}}, "addressSpace", "AKS reserves"),
        (SMALL, "podCidr", "the 7 nodes"),
        (SMALL | {"systemPool": {"maxCount": 4}}, "podCidr", "Give a /21 or larger"),
        ({"userPools": {"big": {"maxCount": 227}}}, "podCidr", "the 257 nodes"),
        ({"network": {"subnetCidr": "10.224.0.0/29"}}, "subnetCidr", "Give a /28 or larger"),
    ],
)
def test_a_new_cluster_is_refused(cluster, setting, words):
    found = refusals(cluster, {})
    assert list(found) == [setting]
    assert words in found[setting]


@pytest.mark.parametrize(
    "cluster", [SMALL | {"systemPool": {"maxCount": 3}}, {"userPools": {"big": {"maxCount": 226}}}]
)
def test_a_range_that_just_holds_the_pools_and_their_surge_passes(cluster):
    assert refusals(cluster, {}) == {}


@pytest.mark.parametrize(
    ("deployed", "refused"),
    [
        (RUNNING, []),
        (RUNNING | {"addressRanges": {"podCidr": "10.244.0.0/22"}}, []),
        (RUNNING | {"addressRanges": {"podCidr": "10.244.0.0/16"}}, ["podCidr"]),
        ({"kubernetesVersion": "1.35"}, ["podCidr"]),
    ],
    ids=["from an older release", "unchanged", "a replacement", "never created"],
)
def test_a_cluster_keeps_the_range_that_it_runs_with(deployed, refused):
    assert list(refusals(SMALL, deployed)) == refused


def test_an_adopted_cluster_keeps_its_range():
    assert refusals(SMALL, {}, adopt={"cluster.aks": "/subscriptions/an/id"}) == {}


def test_check_refuses_until_it_is_told_that_the_cluster_runs(tmp_path):
    assert "checkRanges: false" in problems(tmp_path, sample(cluster=SMALL))["cluster.network.podCidr"]
    assert problems(tmp_path, sample(cluster={"network": SMALL["network"] | {"checkRanges": False}})) == {}
