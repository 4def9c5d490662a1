"""What an earlier release deployed previews with nothing replaced or deleted, even behind a new kubeconfig."""

import json

import pytest
from ruamel.yaml import YAML

from tests.support.stored_state import FOLDER, with_kubeconfigs

# Renewed when it grows old, which a stored one does.
LEAF = "rancher.certificate"


@pytest.mark.parametrize("release", sorted(path.stem for path in FOLDER.glob("*.json")))
def test_a_stored_state_previews_with_no_replacement(open_lab, release):
    stored = json.loads((FOLDER / f"{release}.json").read_text())
    lab = open_lab("dev", stored["settings"])
    salt = YAML(typ="safe").load(lab.sandbox.rehearsal("dev").folder / "Pulumi.dev.yaml")["encryptionsalt"]
    deployment = {
        "secrets_providers": {"type": "passphrase", "state": {"salt": salt}},
        "resources": with_kubeconfigs(stored["resources"], lab.world.existing_cluster("dev")),
    }
    (lab.folder / "state.json").write_text(json.dumps({"version": 3, "deployment": deployment}))
    lab.pulumi("stack", "import", "-s", "dev", "--file", str(lab.folder / "state.json"))

    steps = lab.run("preview")["dev"]["steps"]
    assert [step for step in steps if step["operation"] in ("replace", "delete") and step["name"] != LEAF] == []
    created = [step["name"] for step in steps if step["operation"] == "create"]
    assert [name for name in created if name.endswith(".rancher2")] == [], "its cluster keeps the provider that it has"
    assert "cluster.aks" not in created
