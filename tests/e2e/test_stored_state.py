"""What an earlier release deployed previews with nothing replaced or deleted, even behind a new kubeconfig."""

import json

import pytest
from ruamel.yaml import YAML

from ranchstack.automation.pulumi_cli.state import revealed
from tests.support.stored_state import FOLDER, load, with_kubeconfigs

# These are renewed before they expire, and the stored ones get older every day.
RENEWED = ("rancher.certificate", "cluster.admin-certificate", "rancher.bootstrap", "downstream.apps.deploy-token")
# This resource only waits. It creates nothing in Rancher.
WAIT = "rancher2:index/clusterSync:ClusterSync"
LASTING = (
    ":KubernetesCluster",
    ":Instance",
    ":ClusterV2",
    ":Cluster",
    ":Bucket",
    ":AccessKey",
    ":PrivateKey",
    ":Release",
)


def create_secrets(lab, resources):
    """Create the stored Secrets, because the preview of a changed one reads it from the cluster, which is new."""
    kinds = ("kubernetes:core/v1:Namespace", "kubernetes:core/v1:Secret")
    items = [revealed(resource["inputs"]) for kind in kinds for resource in resources if resource["type"] == kind]
    file = lab.folder / "objects.json"
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    lab.kubectl(lab.environment, "apply", "--server-side", "--filename", str(file))


@pytest.mark.parametrize("release", sorted(path.stem for path in FOLDER.glob("*.json")))
def test_a_stored_state_previews_with_no_replacement(open_lab, release):
    environment, settings, stacks = load(release)
    lab = open_lab(environment, settings)
    file = lab.sandbox.rehearsal(environment).folder / f"Pulumi.{environment}.yaml"
    key = {"type": "passphrase", "state": {"salt": YAML(typ="safe").load(file)["encryptionsalt"]}}
    kubeconfig, state = lab.world.existing_cluster(environment), lab.folder / "state.json"
    for stack, resources in stacks.items():
        deployment = {"secrets_providers": key, "resources": with_kubeconfigs(resources, kubeconfig)}
        state.write_text(json.dumps({"version": 3, "deployment": deployment}))
        lab.pulumi("stack", "import", "-s", stack, "--file", str(state))
    create_secrets(lab, [resource for resources in stacks.values() for resource in resources])

    previewed = lab.run("preview")
    assert {stack: layer["error"] for stack, layer in previewed.items()} == dict.fromkeys(stacks)
    steps = [step for layer in previewed.values() for step in layer["steps"]]
    lost = [step for step in steps if step["operation"] in ("replace", "delete")]
    assert [step for step in lost if step["name"] not in RENEWED and step["type"] != WAIT] == []
    created = [step for step in steps if step["operation"] == "create"]
    assert [step for step in created if step["type"].endswith(LASTING)] == []
    assert [step for step in created if step["name"].endswith(".rancher2")] == [], "the clusters keep their provider"
