"""Clusters are followed from before their first node to their deletion. The tests of one cluster run in order."""

import base64

import pytest
from ruamel.yaml import YAML

from .client import NAMESPACE, NODES_SECONDS, PROVISIONED, SNAPSHOTS, conditions, eventually, own_name, token_name

BINDINGS = "/v3/clusterroletemplatebindings"
ROLES = ("etcd", "control-plane", "worker")


def declaration(name, version, **rke_config):
    spec = {"kubernetesVersion": version, "rkeConfig": rke_config}
    return {"type": "provisioning.cattle.io.cluster", "metadata": {"namespace": NAMESPACE, "name": name}, "spec": spec}


def in_state(rancher, cluster_id, state, seconds=180):
    def check():
        cluster = rancher.get(f"/v3/clusters/{cluster_id}")
        assert cluster["state"] == state, cluster.get("transitioningMessage")
        return cluster

    return eventually(check, seconds)


def connected(rancher, cluster_id):
    def check():
        found = conditions(in_state(rancher, cluster_id, "active", 0))
        assert (found.get("Ready"), found.get("Connected")) == ("True", "True")

    eventually(check, NODES_SECONDS)


def registration(rancher, cluster_id):
    def check():
        found = rancher.list(f"/v3/clusterregistrationtokens?clusterId={cluster_id}")
        default = [one for one in found if one["name"] == "default-token" and one.get("command")]
        assert default
        return default[0]

    return eventually(check)


class Custom:
    """Represents an RKE2 cluster on the user's own machines."""

    def __init__(self, rancher, name, **rke_config):
        self.rancher, self.name, self.path = rancher, name, f"{PROVISIONED}/{NAMESPACE}/{name}"
        rancher.server.expect_cluster()
        rancher.call("POST", PROVISIONED, declaration(name, rancher.server.versions[0], **rke_config))
        rancher.callback(rancher.remove_cluster, name)
        self.id = eventually(self._id)

    def _id(self):
        cluster_id = (self.rancher.get(self.path).get("status") or {}).get("clusterName")
        assert cluster_id
        return cluster_id

    def join(self):
        command = registration(self.rancher, self.id)["nodeCommand"]
        self.rancher.server.join(self.name, f"{command} --etcd --controlplane --worker")
        connected(self.rancher, self.id)

    def machines(self):
        return self.rancher.of_cluster("/v1/cluster.x-k8s.io.machines", self.name)

    def control_plane(self):
        return self.rancher.get(f"/v1/rke.cattle.io.rkecontrolplanes/{NAMESPACE}/{self.name}")


@pytest.fixture(scope="module")
def custom(rancher):
    if not (bucket := rancher.server.bucket):
        return Custom(rancher, own_name())
    name, keys = own_name(), {"accessKey": bucket.access_key, "secretKey": bucket.secret_key}
    rancher.callback(bucket.remove_folder, rancher.server, name)
    credential = rancher.create("/v3/cloudcredentials", {"name": name, "s3credentialConfig": keys})
    s3 = bucket.in_rancher(folder=name) | {"cloudCredentialName": credential["id"]}
    return Custom(rancher, name, etcd={"s3": s3})


@pytest.fixture(scope="module")
def joined(custom, nodes):
    custom.join()
    return custom


def test_a_cloud_credential_keeps_its_secret_key_to_itself(rancher):
    keys = {"accessKey": "made-up", "secretKey": "made-up-secret"}
    created = rancher.create("/v3/cloudcredentials", {"name": own_name(), "s3credentialConfig": keys})
    shown = rancher.get(f"/v3/cloudcredentials/{created['id']}")["s3credentialConfig"]
    assert (shown["accessKey"], shown.get("secretKey")) == ("made-up", None)


def test_a_cluster_with_no_nodes_is_updating_and_says_what_it_lacks(rancher, custom):
    def waiting():
        cluster = in_state(rancher, custom.id, "updating", 0)
        assert "at least one control plane, etcd, and worker node" in cluster["transitioningMessage"]
        return cluster

    assert conditions(eventually(waiting)).get("Connected") != "True"
    assert custom.machines() == rancher.list(f"/v3/nodes?clusterId={custom.id}") == []
    assert conditions(custom.control_plane())["Ready"] != "True"


def test_the_join_command_contains_a_token_that_expires_from_2_15(rancher, custom):
    def check():
        found = registration(rancher, custom.id)
        assert f"--token {found['token']}" in found["nodeCommand"]
        assert bool(found.get("expiresAt")) == (rancher.minor >= (2, 15))

    eventually(check, 30)


def test_the_creator_is_an_owner_and_no_subject_gets_one_role_twice(rancher, custom):
    def creator_bound():
        found = {one["name"]: one for one in rancher.list(f"{BINDINGS}?clusterId={custom.id}")}
        assert "creator-cluster-owner" in found
        return found["creator-cluster-owner"]

    creator = eventually(creator_bound)
    assert (creator["userId"], creator["roleTemplateId"]) == (rancher.user["id"], "cluster-owner")
    binding = {"clusterId": custom.id, "userId": rancher.user["id"], "roleTemplateId": "cluster-owner"}
    assert rancher.send("POST", BINDINGS, binding).status_code == 409
    rancher.create(BINDINGS, binding | {"roleTemplateId": "nodes-view"})
    assert rancher.send("POST", BINDINGS, binding | {"roleTemplateId": "nodes-view"}).status_code == 409


def test_a_project_role_cannot_be_bound_on_a_cluster(rancher, custom):
    binding = {"clusterId": custom.id, "userId": rancher.user["id"], "roleTemplateId": "project-member"}
    reply = rancher.send("POST", BINDINGS, binding)
    assert (reply.is_client_error, "context" in reply.text) == (True, True)


def test_a_write_over_a_newer_version_is_a_conflict(rancher, custom):
    stale = rancher.get(custom.path)
    rancher.update(custom.path, lambda cluster: cluster["metadata"].setdefault("labels", {}).update(conformance="1"))
    assert rancher.send("PUT", custom.path, stale).status_code == 409


def test_each_machine_has_its_roles_as_labels_and_is_listed_as_a_node(rancher, joined):
    for role in ROLES:
        assert any(one["metadata"]["labels"].get(f"rke.cattle.io/{role}-role") == "true" for one in joined.machines())

    def listed():
        assert len(rancher.list(f"/v3/nodes?clusterId={joined.id}")) == len(joined.machines())

    eventually(listed)


def test_the_clusters_state_has_two_tokens(rancher, joined):
    data = rancher.get(f"/v1/secrets/{NAMESPACE}/{joined.name}-rke-state")["data"]
    server, agent = (base64.b64decode(data[key]) for key in ("serverToken", "agentToken"))
    assert server and agent and server != agent


def test_without_the_authorized_endpoint_a_kubeconfigs_token_has_no_scope(rancher, joined):
    config = rancher.call("POST", f"/v3/clusters/{joined.id}?action=generateKubeconfig", {})["config"]
    [user] = YAML(typ="safe").load(config)["users"]
    token = user["user"]["token"]
    assert not rancher.get(f"/v3/tokens/{token_name(token)}").get("clusterId")
    assert rancher.get(f"/k8s/clusters/{joined.id}/api/v1/namespaces/default", token=token)["kind"] == "Namespace"


def test_an_upgrade_ends_when_the_control_plane_has_applied_it(rancher, joined):
    old, new = rancher.server.versions
    assert joined.control_plane()["status"]["appliedSpec"]["kubernetesVersion"] == old
    rancher.update(joined.path, lambda cluster: cluster["spec"].update(kubernetesVersion=new))

    def applied():
        plane = joined.control_plane()
        assert plane["spec"]["kubernetesVersion"] == plane["status"]["appliedSpec"]["kubernetesVersion"] == new
        assert plane["status"]["observedGeneration"] == plane["metadata"]["generation"]
        assert (conditions(plane)["Ready"], conditions(plane)["Reconciled"]) == ("True", "True")

    eventually(applied, NODES_SECONDS)
    connected(rancher, joined.id)


@pytest.fixture(scope="module")
def snapshot(rancher, joined, bucket):
    rancher.update(
        joined.path, lambda cluster: cluster["spec"]["rkeConfig"].update(etcdSnapshotCreate={"generation": 1})
    )

    def taken():
        assert joined.control_plane()["status"].get("etcdSnapshotCreatePhase") == "Finished"
        in_s3 = [one for one in rancher.snapshot_records(joined.name) if one["snapshotFile"].get("s3")]
        assert in_s3
        return in_s3[0]

    return eventually(taken, NODES_SECONDS)


def test_a_snapshot_on_request_gets_a_record_that_names_its_file(joined, bucket, snapshot):
    file = snapshot["snapshotFile"]
    assert (file["status"], snapshot["spec"]["clusterName"]) == ("successful", joined.name)
    assert file["location"] == f"s3://{bucket.settings['bucket']}/{joined.name}/{file['name']}"


def test_2_15_0_deletes_a_cluster_only_once_its_snapshot_records_are_gone(rancher, joined, snapshot):
    if rancher.version not in ("2.15.0", "2.15.1"):
        pytest.skip("Only these two releases are known to wait.")
    rancher.call("DELETE", joined.path)

    def blocked():
        metadata = rancher.get(joined.path)["metadata"]
        assert metadata.get("deletionTimestamp")
        assert metadata["finalizers"] == ["auth.cattle.io/capi-resources-cleanup"]

    eventually(blocked, NODES_SECONDS)
    for record in rancher.snapshot_records(joined.name):
        rancher.call("DELETE", f"{SNAPSHOTS}/{record['id']}")
    rancher.await_removal(joined.path)


def test_the_name_of_a_deleted_cluster_can_be_used_again(rancher, joined):
    rancher.remove_cluster(joined.name)
    rancher.await_removal(f"/v3/clusters/{joined.id}")
    again = Custom(rancher, joined.name)
    again.join()
    assert again.id != joined.id


def test_an_imported_cluster_is_pending_until_its_agent_connects(rancher, nodes):
    rancher.server.expect_cluster()
    cluster = rancher.create("/v3/clusters", {"type": "cluster", "name": own_name()})
    assert conditions(in_state(rancher, cluster["id"], "pending")).get("Connected") != "True"
    command = registration(rancher, cluster["id"])["command"]
    assert command.startswith("kubectl apply -f https://")
    rancher.server.join(cluster["name"], command)
    connected(rancher, cluster["id"])

    def annotated():
        """The provider would remove an annotation of Rancher's whose key has no such domain."""
        keys = rancher.get(f"/v3/clusters/{cluster['id']}")["annotations"]
        unusual = {key for key in keys if "cattle.io/" not in key and "rancher.io/" not in key}
        assert unusual == ({"io.cattle.agent.registration-token-hash"} if rancher.minor >= (2, 15) else set())

    eventually(annotated)
