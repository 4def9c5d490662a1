import json

import pytest

from tests.support.checks import checked, problems, resources
from tests.support.settings import SECRET, changed, example

EC2 = example("machine-pools")["downstream"]["batch"]["nodes"]
POLICY = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: None\n"


def cluster(**settings):
    config = example("machine-pools")
    return config | {"downstream": {"apps": settings}}


def rke_config(folder, **settings):
    return resources(folder, cluster(**settings) | {"disposable": True})["downstream.apps.cluster"]["inputs"][
        "rkeConfig"
    ]


@pytest.mark.parametrize(
    ("settings", "setting", "words"),
    [
        ({"kind": "k3s"}, "kind", "must be one of"),
        ({"kind": "imported", "network": {}}, "network", "is not a setting"),
        ({"bindings": {"a": {}}}, "bindings.a", "exactly one"),
        ({"bindings": {"a": {"userId": "u-abc12", "username": "ci"}}}, "bindings.a", "exactly one"),
        ({"bindings": {"a": {"group": "platform"}}}, "bindings.a.group", "principal id"),
        ({"bindings": {"a": {"localUser": "ci"}, "b": {"localUser": "cd"}}}, "bindings", "one localUser"),
        ({"bindings": {"a": {"localUser": "ci"}, "b": {"username": "ci"}}}, "bindings.b", "comes and goes"),
        ({"network": {"serviceCidr": "10.42.8.0/24"}}, "network", "overlaps"),
        ({"network": {"clusterDns": "10.44.0.10"}}, "network", "not a free address"),
        ({"network": {"nodeLocalDns": "10.43.0.20"}}, "network", "link-local"),
        ({"upgrades": {"maxUnavailableWorkers": 0}}, "upgrades.maxUnavailableWorkers", "count from 1"),
        ({"upgrades": {"gracePeriodSeconds": 300}}, "upgrades", "Raise drainTimeoutSeconds"),
        (
            {"extraArgs": {"apiServer": {"cloud-provider": "external"}}},
            "extraArgs.apiServer.cloud-provider",
            "1.33 removed",
        ),
        ({"extraArgs": {"kubelet": {"max-pods": {"a": 1}}}}, "extraArgs.kubelet.max-pods", "must be text"),
        ({"extraArgs": {"apiServer": {"audit-log-path": "-"}}}, "extraArgs.apiServer", "auditLog"),
        ({"auditLog": {"policy": "audit.yaml"}}, "auditLog.policy", "not an audit policy"),
        ({"auditLog": {"policy": POLICY.replace("None", "All")}}, "auditLog.policy", "rule 1"),
        ({"authorizedEndpoint": {"fqdn": "https://k8s.example.com"}}, "authorizedEndpoint.fqdn", "no scheme"),
        ({"nodes": EC2 | {"securityGroups": ["sg-0123"]}}, "nodes.securityGroups.0", "by name"),
        ({"nodes": EC2 | {"region": "eu-west-1"}}, "nodes", "not in the region"),
        ({"nodes": changed(EC2, pools={"servers": {"count": 2}})}, "nodes.pools", "odd number"),
        ({"nodes": changed(EC2, pools={"workers": {"count": 0}})}, "nodes.pools", "role worker"),
    ],
)
def test_one_mistake_is_one_problem(tmp_path, settings, setting, words):
    found = problems(tmp_path, cluster(**settings))
    assert found.keys() == {f"downstream.apps.{setting}"}
    assert words in found[f"downstream.apps.{setting}"]


@pytest.mark.parametrize(
    ("upgrades", "grace", "timeout", "evicts_empty_dirs"),
    [
        ({}, 120, 300, True),
        ({"drainTimeoutSeconds": 60, "deleteLocalData": False}, 30, 60, False),
        ({"gracePeriodSeconds": 900, "drainTimeoutSeconds": 1000}, 900, 1000, True),
    ],
)
def test_a_drain_gives_pods_time_to_stop(tmp_path, upgrades, grace, timeout, evicts_empty_dirs):
    strategy = rke_config(tmp_path, upgrades={"drain": True, **upgrades})["upgradeStrategy"]
    expected = {
        "enabled": True,
        "force": False,
        "gracePeriod": grace,
        "timeout": timeout,
        "deleteEmptyDirData": evicts_empty_dirs,
    }
    assert strategy["controlPlaneDrainOptions"] == strategy["workerDrainOptions"] == expected


def test_a_flag_is_refused_only_from_the_version_that_removed_it(tmp_path):
    flags = {"kubelet": {"pod-infra-container-image": "pause"}, "controllerManager": {"cloud-provider": "external"}}
    assert problems(tmp_path, cluster(extraArgs=flags)) == {}
    found = problems(tmp_path, cluster(extraArgs=flags, kubernetesVersion="v1.35.1+rke2r1"))
    assert found.keys() == {"downstream.apps.extraArgs.kubelet.pod-infra-container-image"}


@pytest.mark.parametrize(
    ("settings", "versions", "operations"),
    [
        ({}, "false", "false"),
        ({"versionManagement": True}, "true", "false"),
        ({"nodeOperations": True}, "false", "true"),
    ],
)
def test_an_imported_clusters_nodes_stay_its_owners_unless_handed_over(tmp_path, settings, versions, operations):
    record = resources(tmp_path, cluster(kind="imported", **settings))["downstream.apps.cluster"]
    assert record["inputs"]["annotations"] == {
        "rancher.io/imported-cluster-version-management": versions,
        "rancher.io/operations-enabled": operations,
    }


def test_machine_pools_need_their_key(tmp_path):
    assert problems(tmp_path, example("machine-pools", nodeSecretKey=None)).keys() == {"nodeSecretKey"}


def test_two_clusters_cannot_create_the_same_user(tmp_path):
    one = {"bindings": {"deploy": {"localUser": "ci"}}}
    found = problems(tmp_path, changed(cluster(**one), downstream={"edge": one}))
    assert found.keys() == {"downstream.edge.bindings.deploy"}


def test_s3_retention_counts_the_etcd_machines_of_every_pool(tmp_path):
    more = {"more": {"roles": ["etcd"], "count": 2}}
    config = changed(example("existing-rancher"), **cluster(nodes=changed(EC2, pools=more)))
    etcd = resources(tmp_path, config)["downstream.apps.cluster"]["inputs"]["rkeConfig"]["etcd"]
    assert etcd["s3Config"]["retention"] == 14 * 5


def test_the_default_policy_never_logs_a_credential(tmp_path):
    [servers] = rke_config(tmp_path)["machineSelectorConfigs"]
    rules = json.loads(json.loads(servers["config"])["audit-policy-file"])["rules"]

    def level(verb, group, resource):
        return next(
            rule["level"]
            for rule in rules
            if "nonResourceURLs" not in rule
            and verb in rule.get("verbs", [verb])
            and any(
                one["group"] == group and resource in one.get("resources", [resource])
                for one in rule.get("resources", [{"group": group}])
            )
        )

    for group, resource in [("", "secrets"), ("", "serviceaccounts/token"), ("authentication.k8s.io", "tokenreviews")]:
        assert level("create", group, resource) == "Metadata"
    assert (
        level("create", "", "pods")
        == level("create", "authorization.k8s.io", "subjectaccessreviews")
        == "RequestResponse"
    )
    assert level("list", "", "pods") == "Metadata"


def test_the_audit_log_takes_a_policy_as_text_and_can_be_turned_off(tmp_path):
    [servers] = rke_config(tmp_path, auditLog={"policy": POLICY})["machineSelectorConfigs"]
    assert json.loads(json.loads(servers["config"])["audit-policy-file"])["rules"] == [{"level": "None"}]
    off = rke_config(tmp_path, auditLog={"enabled": False})
    assert off["machineSelectorConfigs"] and "audit" not in json.dumps(off)


def test_under_ipvs_pods_are_sent_to_the_local_dns_cache(tmp_path):
    rke = rke_config(
        tmp_path, network={"nodeLocalDns": "169.254.20.10"}, extraArgs={"kubeProxy": {"--proxy-mode": "ipvs"}}
    )
    assert json.loads(rke["machineGlobalConfig"])["kubelet-arg"] == ["cluster-dns=169.254.20.10"]
    assert json.loads(rke["chartValues"])["rke2-coredns"]["nodelocal"]["ipvs"] is True


def test_rke1_is_refused_from_rancher_2_12_with_the_migration_steps(tmp_path):
    found = problems(tmp_path, example("rke1", versions={"rancher": "2.12.0"}))
    assert found.keys() == {"downstream.legacy.kind"}
    assert "kind rke2" in found["downstream.legacy.kind"]
    assert [warning.setting for warning in checked(tmp_path, example("rke1")).warnings] == ["downstream.legacy.kind"]


def test_rke1_on_ec2_has_three_servers_and_three_workers_by_default(tmp_path):
    nodes = changed(EC2, pools=None)
    config = example("rke1", downstream={"legacy": {"nodes": nodes}}, nodeAccessKey=SECRET, nodeSecretKey=SECRET)
    created = resources(tmp_path, config)
    pools = [one for one in created.values() if one["type"].endswith(":NodePool")]
    assert [(one["inputs"]["etcd"], one["inputs"]["quantity"], one["protect"]) for one in pools] == [
        *[(True, 1, True)] * 3,
        *[(False, 1, False)] * 3,
    ]
    template = created["downstream.legacy.template.workers-b"]["inputs"]
    assert template["cloudCredentialId"] == "[id of downstream.legacy.machines]"
    assert template["amazonec2Config"]["subnetId"] == EC2["subnets"][1]["id"]
