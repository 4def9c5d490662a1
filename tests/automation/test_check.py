import json

import pytest

from ranchstack.automation import Project, check
from tests.support.checks import checked, resources
from tests.support.settings import ROOT, SECRET, sample


@pytest.mark.parametrize("environment", ["dev", "staging", "prod"])
def test_the_shipped_settings_are_valid_and_have_every_layer(environment):
    report = check(Project(ROOT), environment)
    assert report.problems == []
    assert {resource.layer for resource in report.resources} == {
        "backups",
        "cluster",
        "rancher",
        "downstream",
        "gitops",
    }


def test_clusters_and_the_bucket_are_protected_unless_disposable(tmp_path):
    protected = {name for name, one in resources(tmp_path, sample("prod")).items() if one["protect"]}
    assert protected == {"backups.bucket", "cluster.aks", "downstream.apps.cluster", "rancher.backup.key"}
    assert not any(one["protect"] for one in resources(tmp_path, sample("dev")).values())


def test_secret_inputs_are_masked_and_the_rest_is_shown(tmp_path):
    shown = {one["name"]: one["inputs"] for one in checked(tmp_path, sample()).to_json()["resources"]}
    assert shown["rancher.tls-rancher-ingress"]["stringData"] == shown["rancher.kubernetes"]["kubeconfig"] == "[secret]"
    values = shown["rancher.rancher"]["values"]
    assert (values["bootstrapPassword"], values["hostname"]) == ("[secret]", "rancher.dev.example.com")


@pytest.mark.parametrize(("rancher", "objects"), [("2.14.3", 50), ("2.13.3", None)])
def test_s3_keeps_rounds_times_etcd_nodes_where_rancher_can_say_so(tmp_path, rancher, objects):
    config = sample(
        versions={"rancher": rancher, "kubernetes": "1.34"},
        backups={"intervalHours": 12, "retention": 10},
        downstream={"apps": {"nodes": {"etcd": 5}}},
    )
    etcd = resources(tmp_path, config)["downstream.apps.cluster"]["inputs"]["rkeConfig"]["etcd"]
    assert (etcd["snapshotScheduleCron"], etcd["snapshotRetention"]) == ("0 */12 * * *", 10)
    assert etcd["s3Config"].get("retention") == objects
    warned = [warning.setting for warning in checked(tmp_path, config).warnings]
    assert ("backups.retention" in warned) == (objects is None)


def test_an_existing_cluster_with_local_flux_needs_no_cloud(tmp_path):
    config = sample(backups=None, downstream=None, kubeconfig=SECRET, gitSshKey=SECRET)
    config |= {"cluster": {"kind": "existing"}, "gitops": {"local": config["gitops"]["apps"]}}
    planned = resources(tmp_path, config)
    assert not any(package in one["type"] for one in planned.values() for package in ("aws", "azure"))
    assert planned["gitops.local.flux-ssh"]["inputs"]["stringData"]["identity"] == "[placeholder]"


def test_providers_are_pinned_to_the_accounts(tmp_path):
    planned = resources(tmp_path, sample("prod"))
    assert json.loads(planned["backups.aws"]["inputs"]["allowedAccountIds"]) == ["123456789012"]
    assert planned["cluster.azure"]["inputs"]["subscriptionId"] == sample("prod")["azure"]["subscriptionId"]


def test_adopt_names_a_resource_that_can_be_imported(tmp_path):
    adopt = {"backups.bucket": "old", "backups.buket": "old", "rancher.rancher": "cattle-system/rancher"}
    refused = checked(tmp_path, sample(adopt=adopt)).problems
    assert [problem.setting for problem in refused] == ["adopt.backups.buket", "adopt.rancher.rancher"]
