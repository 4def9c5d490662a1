"""On a Rancher that others use too, no run leaves a token behind, and none deletes somebody else's."""

import pytest

from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.components.rancher.tokens import name_of
from tests.support.rancher_requests import client, valid_tokens
from tests.support.settings import example, sample


@pytest.fixture(scope="module")
def lab(open_lab):
    config = example("existing-rancher", backups=None, backupAccessKey=None, backupSecretKey=None, disposable=True)
    config |= {"downstream": {"edge": {"kind": "imported"}}, "gitops": {"edge": sample()["gitops"]["apps"]}}
    config["versions"]["flux"] = sample()["versions"]["flux"]
    lab = open_lab("dev", config)
    lab.run("up")
    return lab


@pytest.fixture(scope="module")
def outputs(lab):
    return lab.outputs()


@pytest.fixture(scope="module")
def others(lab, outputs):
    """Return the names of the team's API key, and of tokens of its user that look just like the provider's."""
    with client(lab, outputs) as rancher:
        unnamed = rancher.post("/v3/tokens", json={}).json()["token"]
        generated = rancher.post(f"/v3/clusters/{outputs['clusterIds']['edge']}?action=generateKubeconfig").json()
    return set(map(name_of, [outputs["rancherToken"], unnamed, token_in(generated["config"])]))


def test_an_imported_clusters_kubeconfig_works_on_that_cluster_only(lab, outputs, others):
    token, cluster_id = token_in(outputs["kubeconfigs"]["edge"]), outputs["clusterIds"]["edge"]

    with client(lab, outputs, token) as rancher:
        assert rancher.get(f"/k8s/clusters/{cluster_id}/api/v1/namespaces/flux-system").status_code == 200
        assert rancher.get("/v3/users").status_code == 401
        assert rancher.get("/k8s/clusters/local/api/v1/secrets").status_code == 401
    assert valid_tokens(lab).keys() == {*others, name_of(token)}


def test_once_that_token_is_gone_drift_works_and_creates_none(lab, outputs, others):
    with client(lab, outputs) as rancher:
        rancher.delete(f"/v3/tokens/{name_of(token_in(outputs['kubeconfigs']['edge']))}").raise_for_status()

    assert lab.run("drift")["dev"]["result"] == "unchanged"
    assert valid_tokens(lab).keys() == others


def test_destroy_works_without_it_and_leaves_only_the_others(lab, others):
    assert "gitops.edge.flux2" in [step["name"] for step in lab.run("destroy")["dev"]["steps"]]
    assert valid_tokens(lab).keys() == others
