"""The main job runs on an existing Rancher, in order from the first `up` to `destroy`."""

import pytest
from ruamel.yaml import YAML

from .client import NAMESPACE, PROVISIONED, conditions, own_name, token_name
from .project import Project

APPS, EDGE, DEPLOYER = own_name(), own_name(), own_name()
GROUP = "okta_group://conformance"
BINDINGS = "/v3/clusterroletemplatebindings"


@pytest.fixture(scope="module")
def project(rancher, tmp_path_factory):
    server, member = rancher.server, rancher.create_user("user")
    bindings = {
        "member": {"userId": member["id"]},
        "platform": {"group": GROUP, "role": "cluster-owner"},
        "deploy": {"localUser": DEPLOYER, "role": "cluster-owner"},
        "creator": {"userId": rancher.user["id"], "role": "cluster-owner"},
    }
    config = {
        "layout": "single",
        "disposable": True,
        "versions": {"rancher": rancher.version, "downstream": server.versions[0]},
        "rancher": {"url": server.url, "caFile": server.ca_file and str(server.ca_file)},
        "downstream": {
            APPS: {"bindings": bindings, "upgrades": {"drain": True}, "labels": {"tier": "prod"}},
            EDGE: {"kind": "imported"},
        },
    }
    secrets = {"rancherToken": rancher.token}
    if server.bucket:
        config["backups"] = {**server.bucket.settings, "kind": "existing", "folder": APPS}
        rancher.callback(server.bucket.remove_folder, server, APPS)
        secrets |= {"backupAccessKey": server.bucket.access_key, "backupSecretKey": server.bucket.secret_key}
    rancher.callback(remove_leftovers, rancher)
    project = Project(tmp_path_factory.mktemp("job"), server, config, secrets)
    project.first_tokens = valid_tokens(rancher)
    server.expect_cluster()
    return project


def remove_leftovers(rancher):
    """Clean up after a story that failed before its `destroy`."""
    rancher.remove_cluster(APPS)
    for path in own_objects(rancher):
        rancher.remove(path)


def own_objects(rancher):
    found = [f"/v3/clusters/{one['id']}" for one in rancher.list("/v3/clusters") if one["name"] in (APPS, EDGE)]
    found += [f"/v3/users/{one['id']}" for one in rancher.list(f"/v3/users?username={DEPLOYER}")]
    credentials = rancher.list("/v3/cloudcredentials")
    return found + [f"/v3/cloudcredentials/{one['id']}" for one in credentials if APPS in (one.get("name") or "")]


def valid_tokens(rancher):
    return {one["id"] for one in rancher.list("/v3/tokens") if not one["expired"]}


def token_in(kubeconfig):
    return YAML(typ="safe").load(kubeconfig)["users"][0]["user"]["token"]


def bindings_of(rancher, outputs):
    found = rancher.list(f"{BINDINGS}?clusterId={outputs['clusterIds'][APPS]}")
    return {(one.get("groupPrincipalId") or one["userId"], one["roleTemplateId"]): one["id"] for one in found}


@pytest.fixture(scope="module")
def waiting(project):
    project.run("up", status=3)
    return project.outputs()


@pytest.fixture(scope="module")
def deployed(project, rancher, waiting, nodes):
    """`up` runs straight after the commands, while the nodes are still joining."""
    rancher.server.join(APPS, f"{waiting['joinCommands'][APPS]} --etcd --controlplane --worker")
    rancher.server.join(EDGE, waiting["joinCommands"][EDGE])
    project.run("up")
    return project.outputs()


def test_the_first_up_waits_for_people_with_ranchers_own_commands(rancher, waiting):
    assert sorted(wait["reason"] for wait in waiting["waitingFor"]) == ["import", "nodes"]
    for name, field in ((APPS, "nodeCommand"), (EDGE, "command")):
        tokens = rancher.list(f"/v3/clusterregistrationtokens?clusterId={waiting['clusterIds'][name]}")
        assert waiting["joinCommands"][name] in [token.get(field) for token in tokens]


def test_a_drain_gives_pods_time_to_stop(rancher, waiting):
    strategy = rancher.get(f"{PROVISIONED}/{NAMESPACE}/{APPS}")["spec"]["rkeConfig"]["upgradeStrategy"]
    for drain in (strategy["controlPlaneDrainOptions"], strategy["workerDrainOptions"]):
        assert 0 < drain["gracePeriod"] < drain["timeout"]
        assert drain["enabled"] and drain["deleteEmptyDirData"]


def test_a_cluster_has_its_label(rancher, waiting):
    assert rancher.get(f"{PROVISIONED}/{NAMESPACE}/{APPS}")["metadata"]["labels"]["tier"] == "prod"


def test_an_imported_cluster_keeps_its_version_and_its_nodes(rancher, waiting):
    annotations = rancher.get(f"/v3/clusters/{waiting['clusterIds'][EDGE]}")["annotations"]
    assert annotations["rancher.io/imported-cluster-version-management"] == "false"
    assert annotations["rancher.io/operations-enabled"] == "false"


def test_each_subject_is_bound(project, rancher, deployed):
    [deployer] = rancher.list(f"/v3/users?username={DEPLOYER}")
    member = project.config["downstream"][APPS]["bindings"]["member"]["userId"]
    owners = {(subject, "cluster-owner") for subject in (GROUP, deployer["id"], rancher.user["id"])}
    assert bindings_of(rancher, deployed).keys() == {(member, "cluster-member"), *owners}


def test_each_published_token_reaches_its_cluster_and_is_no_administrators(rancher, deployed):
    published = [(name, token_in(kubeconfig)) for name, kubeconfig in deployed["kubeconfigs"].items()]
    assert {name for name, _ in published} == {APPS, EDGE}
    for name, token in [*published, (APPS, deployed["deployTokens"][APPS])]:
        assert rancher.status(f"/k8s/clusters/{deployed['clusterIds'][name]}/api/v1/namespaces", token=token) == 200
        assert rancher.status("/v3/users", token=token) == 401


def test_nothing_is_left_to_change_and_looking_creates_no_token(project, rancher, deployed):
    before = valid_tokens(rancher)
    assert project.run("preview")["steps"] == project.run("drift")["steps"] == []
    assert project.cli("status", "dev")["ok"]
    assert valid_tokens(rancher) == before


def test_a_snapshot_is_taken_listed_and_can_be_restored(project, deployed, bucket):
    name = project.cli("backup", "now", "dev", APPS)["snapshot"]["name"]
    [listed] = project.cli("backup", "list", "dev", APPS)["clusters"]
    assert name in [snapshot["name"] for snapshot in listed["snapshots"]]
    steps = project.cli("backup", "restore", "dev", APPS, name)["steps"]
    assert any("etcdSnapshotRestore" in command for step in steps for command in step["commands"])


@pytest.fixture(scope="module")
def changed(project, rancher, deployed):
    """Upgrade the cluster, remove its label and rename a binding's key in one `up`. Return the earlier bindings."""
    before = bindings_of(rancher, deployed)
    renamed = {"platform": None, "owners": {"group": GROUP, "role": "cluster-owner"}}
    project.change(
        versions={"downstream": rancher.server.versions[1]}, downstream={APPS: {"bindings": renamed, "labels": None}}
    )
    project.run("up")
    return before


def test_up_returns_from_an_upgrade_only_when_it_is_done(rancher, changed):
    plane = rancher.get(f"/v1/rke.cattle.io.rkecontrolplanes/{NAMESPACE}/{APPS}")
    assert plane["status"]["appliedSpec"]["kubernetesVersion"] == rancher.server.versions[1]
    assert conditions(plane)["Ready"] == "True"


def test_a_clusters_last_label_can_be_removed(rancher, changed):
    assert "tier" not in rancher.get(f"{PROVISIONED}/{NAMESPACE}/{APPS}")["metadata"]["labels"]


def test_renaming_a_bindings_key_takes_no_access_away(rancher, deployed, changed):
    assert bindings_of(rancher, deployed) == changed


@pytest.fixture(scope="module")
def drifted(project, rancher, deployed):
    """Delete a binding and every token that `up` created, and return the steps that `drift` then finds."""
    rancher.remove(f"{BINDINGS}/{bindings_of(rancher, deployed)[GROUP, 'cluster-owner']}")
    assert token_name(token_in(project.outputs()["kubeconfigs"][EDGE])) in valid_tokens(rancher)
    for name in valid_tokens(rancher) - project.first_tokens:
        rancher.remove(f"/v3/tokens/{name}")
    return project.run("drift", status=3)["steps"]


def test_drift_with_deleted_tokens_creates_none_and_up_renews_them(project, rancher, deployed, drifted):
    assert [step for step in drifted if not step["type"].endswith(":ClusterRoleTemplateBinding")] == []
    assert valid_tokens(rancher) == project.first_tokens
    project.run("up", "--force")
    renewed = token_in(project.outputs()["kubeconfigs"][EDGE])
    assert rancher.status(f"/k8s/clusters/{deployed['clusterIds'][EDGE]}/api/v1/namespaces", token=renewed) == 200


def test_drift_finds_a_binding_that_was_deleted_by_hand_and_up_puts_it_back(project, rancher, deployed, drifted):
    [step] = drifted
    assert (step["operation"], step["type"].rpartition(":")[2]) == ("create", "ClusterRoleTemplateBinding")
    project.run("up", "--refresh")
    assert (GROUP, "cluster-owner") in bindings_of(rancher, deployed)


def test_destroy_leaves_nothing_not_even_a_token(project, rancher, waiting):
    assert project.run("destroy")["result"] == "succeeded"
    assert own_objects(rancher) == rancher.snapshot_records(APPS) == []
    assert valid_tokens(rancher) == project.first_tokens
