"""RKE2 as the management cluster, as `check` sees it."""

import json

import pytest

from ranchstack.automation import Project
from ranchstack.program.layers.cluster.rke2 import guards as guard
from tests.support.checks import problems, resources
from tests.support.settings import example, write_project

GIVEN = {"kind": "existing", "privateSubnetIds": ["subnet-0aaaaaaa"]}


@pytest.mark.parametrize(
    ("changes", "setting", "words"),
    [
        ({"versions": {"kubernetes": "1.34.9"}}, "versions.kubernetes", "not an RKE2 version"),
        ({"versions": {"kubernetes": None}}, "versions.kubernetes", "is required"),
        ({"versions": {"kubernetes": "v1.30.2+rke2r1", "rancher": "2.11.3"}}, "versions.kubernetes", "Traefik"),
        (
            {"versions": {"kubernetes": "v1.37.0+rke2r1"}, "cluster": {"ingress": {"controller": "ingress-nginx"}}},
            "cluster.ingress.controller",
            "1.37",
        ),
        ({"aws": None, "backups": None}, "aws.accountId", "is required"),
        ({"cluster": {"api": {"allowedCidrs": None}}}, "cluster.api.allowedCidrs", "is required"),
        ({"cluster": {"api": {"allowedCidrs": []}}}, "cluster.api.allowedCidrs", "is empty"),
        ({"cluster": {"servers": {"count": 2}}}, "cluster.servers.count", "odd number"),
        ({"cluster": {"network": {"cidr": "10.42.0.0/20"}}}, "cluster.network.cidr", "inside the cluster"),
        ({"cluster": {"network": {"zones": ["us-east-1a", "us-west-2b"]}}}, "cluster", "outside region"),
        ({"cluster": {"network": GIVEN}}, "cluster", "publicSubnetIds"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, changes, setting, words):
    assert words in problems(tmp_path, example("rke2", **changes))[setting]


@pytest.mark.parametrize(
    ("version", "count", "refused"),
    [
        ("1.35.1+rke2r1", 5, []),
        ("1.34.2+rke2r1", 3, []),
        ("1.33.1+rke2r1", 3, ["versions.kubernetes"]),
    ],
)
def test_a_running_cluster_loses_no_minor(tmp_path, version, count, refused):
    config = example("rke2", versions={"kubernetes": version}, cluster={"servers": {"count": count}})
    settings = Project(write_project(tmp_path, dev=config)).load("dev").settings
    found = guard.problems(settings, {"kubernetesVersion": "1.34.9+rke2r1", "serverCount": 3.0}, ())
    assert [problem.setting for problem in found] == refused


def test_servers_are_protected_and_the_keys_outlive_them(tmp_path):
    created = resources(tmp_path, example("rke2"))
    assert all(created[f"cluster.{part}"]["protect"] for part in ("server-0", "server-2", "token", "server-ca", "keys"))
    assert all(created[f"cluster.{part}"]["retainOnDelete"] for part in ("keys", "keys-encryption"))
    disposable = resources(tmp_path, example("rke2", disposable=True)).values()
    kept = [one for one in disposable if one["layer"] == "cluster" and (one["protect"] or one["retainOnDelete"])]
    assert [(one["name"], one["protect"]) for one in kept] == [("cluster.server-token", False)]


def test_a_private_cluster_in_given_subnets_faces_nothing_outside(tmp_path):
    created = resources(tmp_path, example("rke2-private"))
    assert not {one["type"].rpartition(":")[2] for one in created.values()} & {"Vpc", "Subnet", "Eip", "NatGateway"}
    assert (
        created["cluster.api-balancer"]["inputs"]["internal"]
        and created["cluster.ingress-balancer"]["inputs"]["internal"]
    )
    assert {
        created[f"cluster.{group}"]["inputs"]["preserveClientIp"] for group in ("api-6443", "api-9345", "ingress-443")
    } == {"false"}
    assert "0.0.0.0/0" not in json.dumps([one["inputs"].get("ingress") for one in created.values()])


def test_one_setting_chooses_the_controller_and_ranchers_class(tmp_path):
    created = resources(tmp_path, example("rke2", cluster={"ingress": {"controller": "ingress-nginx"}}))
    assert json.loads(created["cluster.plan"]["inputs"]["insecureValue"])["config"]["ingress-controller"] == [
        "ingress-nginx"
    ]
    assert created["rancher.rancher"]["inputs"]["values"]["ingress"]["ingressClassName"] == "nginx"


def test_pods_reach_the_role_when_asked(tmp_path):
    created = resources(tmp_path, example("rke2", cluster={"podsUseNodeRole": True}))
    assert created["cluster.server-1"]["inputs"]["metadataOptions"]["httpPutResponseHopLimit"] == 2


@pytest.mark.parametrize(("single", "addresses"), [(False, 3), (True, 1)])
def test_one_nat_gateway_takes_one_of_the_regions_five_elastic_ips(tmp_path, single, addresses):
    created = resources(tmp_path, example("rke2", cluster={"network": {"singleNatGateway": single}}))
    assert sum(one["type"].endswith(":Eip") for one in created.values()) == addresses


def test_the_plan_changes_whenever_the_administrators_certificate_is_renewed(tmp_path):
    plan = json.loads(resources(tmp_path, example("rke2"))["cluster.plan"]["inputs"]["insecureValue"])
    assert plan["serial"] == "[id of cluster.admin-certificate]"
