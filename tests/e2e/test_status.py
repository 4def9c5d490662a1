"""What `status` says of backups and credentials, through a change of CA."""

import json
import sys

import pytest

from tests.support.certificates import issue
from tests.support.settings import example

HOST = "rancher.example.com"
_DELETE = """
import asyncio, json, sys
from ranchstack.probes.tokens import revoke
asyncio.run(revoke(**json.load(sys.stdin)))
"""


@pytest.fixture(scope="module")
def lab(open_lab):
    bindings = {"pipeline": {"localUser": "pipeline", "role": "cluster-owner"}}
    config = example("rancher-backup", layout="split", downstream={"apps": {"bindings": bindings}})
    lab = open_lab("dev", config | {"versions": config["versions"] | {"downstream": "v1.34.9+rke2r1"}})
    lab.change(rancher={"hostname": HOST})
    lab.run("up")
    return lab


def reported(lab, status):
    """The backups by cluster, and the credentials by name."""
    layers = json.loads(lab.cli("status", "dev", "--sandbox", "--json", status=status).stdout)["environments"][0][
        "layers"
    ]
    backups = {one["cluster"]: one for layer in layers for one in layer["backups"]}
    return backups, {one["name"]: one for layer in layers for one in layer["credentials"]}


def test_it_shows_backup_age_and_the_days_left_on_everything(lab):
    backups, credentials = reported(lab, status=0)

    assert {name: one["freshness"] for name, one in backups.items()} == {"local-rancher": "fresh", "apps": "not due"}
    assert 0 <= backups["local-rancher"]["newest"]["ageSeconds"] < 900
    days = {name: one["daysLeft"] for name, one in credentials.items()}
    assert days.pop("cluster.ca") > 0 and days.pop("cluster.api-certificate") > 0
    assert days == {
        "backups.apps.key": 364,
        "backups.local-rancher.key": 364,
        "cluster.kubeconfig": None,
        "downstream.apps.deploy-token": 89,
        "downstream.apps.kubeconfig": 29,
        "rancher.api-token": 89,
        "rancher.ca": 3649,
        "rancher.certificate": 364,
    }


def test_up_and_status_report_the_backup_operator_stopped_in_a_skipped_layer(lab):
    scale = ("dev", "--namespace=cattle-resources-system", "scale", "deployment", "rancher-backup")
    lab.kubectl(*scale, "--replicas=0")
    layer = lab.run("up", status=3)["dev.rancher"]
    said = lab.cli("status", "dev", "--sandbox", status=3).stdout
    lab.kubectl(*scale, "--replicas=1")

    [trouble] = layer["troubles"]
    assert (layer["attempts"], trouble in said, "unhealthy" in said) == (0, True, True)
    assert "rancher-backup is scaled down to 0 of 1 replicas. `ranchstack up dev --refresh --layer rancher`" in trouble


def test_after_a_change_of_ca_a_leaf_near_its_end_needs_attention(lab):
    root = issue("New root", days=(-1, 3000))
    leaf = issue("Rancher", root, hosts=[HOST], days=(-80, 10))
    for name, text in {"ca.crt": root.pem, "leaf.crt": leaf.pem, "leaf.key": leaf.key_pem()}.items():
        (lab.folder / name).write_text(text)
    files = {"certificateFile": "leaf.crt", "keyFile": "leaf.key", "caFile": "ca.crt"}
    lab.change(rancher={"tls": {"source": "supplied", **files}})

    lab.run("up", "--layer", "rancher", "--allow", "new-ca")
    assert "downstream.rancher2" in [step["name"] for step in lab.run("up")["dev.downstream"]["steps"]]

    _, credentials = reported(lab, status=3)
    assert credentials["rancher.ca"]["daysLeft"] == 2999
    assert {name: one["daysLeft"] for name, one in credentials.items() if one["trouble"]} == {"rancher.certificate": 9}


def test_a_deleted_token_has_ended_and_hides_nothing_else(lab):
    outputs = lab.outputs()
    rancher = {"url": outputs["rancherUrl"], "ca": outputs["rancherCaCertificate"], "token": outputs["rancherToken"]}
    names = [outputs["rancherToken"].partition(":")[0]]
    lab.tool(sys.executable, "-c", _DELETE, input=json.dumps(rancher | {"names": names}))

    said = lab.cli("status", "dev", "--sandbox", status=3).stdout

    assert "rancher.api-token: it has ended. `ranchstack up dev" in said
    assert "rancher.certificate: it ends on" in said
