"""Tokens that last for seconds are renewed in time, left to expire, rotated, and deleted."""

import json
import time
from datetime import UTC, datetime

import pytest

from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.components.rancher.tokens import name_of
from ranchstack.sandbox.world import FailingRequests, ShortTokens
from tests.support.rancher_requests import client, valid_tokens
from tests.support.settings import on_existing_cluster, sample

HOST = "rancher.dev.example.com"
# Long enough for one `up` on a busy machine.
LIFE_SECONDS = 100
DAY = 86_400
TOKEN_MAKERS = {"rancher.bootstrap", "downstream.apps.kubeconfig-token", "downstream.apps.deploy-token"}


def settings(layout):
    bindings = {"deploy": None, "pipeline": {"localUser": "pipeline", "role": "cluster-owner"}}
    config = on_existing_cluster(layout=layout, backups=None, downstream={"apps": {"bindings": bindings}})
    return config | {"gitops": sample()["gitops"]}


@pytest.fixture(scope="module")
def lab(open_lab):
    lab = open_lab("dev", settings("single"))
    lab.world.faults(ShortTokens(LIFE_SECONDS))
    lab.run("up")
    return lab


def token_names(outputs):
    """Return the names of the tokens in the outputs, by their names in `renewals`."""
    return {
        "rancher.api-token": name_of(outputs["rancherToken"]),
        "downstream.apps.kubeconfig": name_of(token_in(outputs["kubeconfigs"]["apps"])),
        "downstream.apps.deploy-token": name_of(outputs["deployTokens"]["apps"]),
    }


def in_rancher(lab):
    return {token["id"]: token for token in lab.rancher("token")}


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def steps(layers, *operations):
    return {step["name"] for layer in layers.values() for step in layer["steps"] if step["operation"] in operations}


def delete_tokens(lab):
    outputs = lab.outputs()
    names = [token_names(outputs)[name] for name in ("downstream.apps.kubeconfig", "rancher.api-token")]
    with client(lab, outputs) as rancher:
        for name in names:
            rancher.delete(f"/v3/tokens/{name}")
    assert not set(names) & in_rancher(lab).keys()


def stored(lab):
    return {path: path.read_bytes() for path in lab.sandbox.folder.glob("**/.pulumi/stacks/**/*.json")}


def age_the_leaf(lab):
    stack, file = "dev", lab.folder / "state.json"
    state = json.loads(lab.pulumi("stack", "export", "-s", stack).stdout)
    [leaf] = [one for one in state["deployment"]["resources"] if one["urn"].endswith("::rancher.certificate")]
    leaf["outputs"]["validityEndTime"] = datetime.fromtimestamp(time.time() + 59 * DAY, UTC).isoformat()
    file.write_text(json.dumps(state))
    lab.pulumi("stack", "import", "-s", stack, "--file", str(file))


def test_up_renews_at_half_of_the_lifetime_that_rancher_gave_and_replaces_nothing_else(lab):
    before, tokens = lab.outputs(), in_rancher(lab)
    due = {name: seconds(text) for name, text in before["renewals"].items()}
    assert due.pop("rancher.certificate") == pytest.approx(time.time() + 305 * DAY, abs=DAY)
    assert due == {
        name: seconds(tokens[token]["created"]) + LIFE_SECONDS / 2 for name, token in token_names(before).items()
    }
    assert tokens.keys() == set(token_names(before).values())
    served = lab.get("dev", "cattle-system", "secret", "tls-rancher-ingress")
    age_the_leaf(lab)
    time.sleep(max(0, max(due.values()) - time.time()))

    layers = lab.run("up")

    after, renewed = lab.outputs(), lab.get("dev", "cattle-system", "secret", "tls-rancher-ingress")
    assert steps(layers, "replace", "create", "delete") == {*TOKEN_MAKERS, "rancher.certificate"}
    assert steps(layers, "update") == {
        "rancher.tls-rancher-ingress",
        "downstream.rancher2",
        "gitops.apps.kubernetes",
    }
    assert not set(token_names(before).values()) & set(token_names(after).values())
    assert in_rancher(lab).keys() == {*token_names(before).values(), *token_names(after).values()}, (
        "the old ones are left to expire"
    )
    assert renewed["metadata"]["uid"] == served["metadata"]["uid"]
    assert renewed["data"]["tls.crt"] != served["data"]["tls.crt"]
    assert after["rancherCaCertificate"] == before["rancherCaCertificate"]


def test_once_every_token_has_expired_preview_and_drift_work_and_write_nothing(lab):
    time.sleep(max(0, max(seconds(token["expiresAt"]) for token in lab.rancher("token")) + 1 - time.time()))
    lab.world.faults()
    state = stored(lab)
    cluster = next(name for name in lab.world.clusters() if name.endswith("apps"))
    lab.kubectl(cluster, "delete", "secret", "flux-ssh", "--namespace", "flux-system")

    assert steps(lab.run("preview"), "replace", "create", "update", "delete") >= TOKEN_MAKERS
    drift = lab.run("drift", status=3)

    assert steps(drift, "replace", "create", "update", "delete") == {"gitops.apps.flux-ssh"}
    assert state and stored(lab) == state
    assert valid_tokens(lab) == {}


def test_once_every_token_has_expired_up_creates_new_ones_with_full_lifetimes(lab):
    layers = lab.run("up", "--refresh")

    assert steps(layers, "replace", "create", "delete") == {*TOKEN_MAKERS, "gitops.apps.flux-ssh"}
    tokens = in_rancher(lab)
    assert [tokens[name]["ttl"] / 1000 / DAY for name in token_names(lab.outputs()).values()] == [90, 30, 90]
    assert valid_tokens(lab).keys() == set(token_names(lab.outputs()).values())


def test_a_rotation_revokes_nothing_until_it_is_complete_and_a_second_run_finishes_it(lab):
    before = lab.outputs()
    old, rotate = name_of(before["rancherToken"]), ("rotate", "dev", "api-token", "--sandbox", "--json", "--yes")
    lab.world.faults(FailingRequests(HOST, f"/v3/tokens/{old}", "DELETE", times=None))
    lab.cli(*rotate, status=1)
    between = name_of(lab.outputs()["rancherToken"])
    assert {old, between} <= in_rancher(lab).keys() and between != old

    lab.world.faults()
    [outcome] = json.loads(lab.cli(*rotate).stdout)["credentials"]

    after = lab.outputs()
    assert (outcome["phase"], outcome["new"]) == ("rotated", name_of(after["rancherToken"]))
    assert {old, between, outcome["new"]} & in_rancher(lab).keys() == {outcome["new"]}
    del before["renewals"]["rancher.api-token"], after["renewals"]["rancher.api-token"]
    assert (after["renewals"], after["kubeconfigs"]) == (before["renewals"], before["kubeconfigs"])


def hide_local_login(lab, outputs, hidden):
    with client(lab, outputs) as rancher:
        rancher.put("/v3/authconfigs/github", json={"enabled": True}).raise_for_status()
        rancher.put("/v3/features/hide-local-auth-provider", json={"value": hidden}).raise_for_status()


def test_while_local_login_is_hidden_the_api_token_renews_itself(lab):
    before = lab.outputs()
    hide_local_login(lab, before, True)

    lab.cli("rotate", "dev", "api-token", "--sandbox", "--yes")

    after = lab.outputs()
    assert after["rancherToken"] != before["rancherToken"]
    assert valid_tokens(lab).keys() == set(token_names(after).values())
    assert steps(lab.run("up", "--force"), "replace", "create", "update", "delete") == set()
    hide_local_login(lab, after, False)


def test_destroy_works_when_the_tokens_were_deleted_and_applies_nothing(lab):
    delete_tokens(lab)
    lab.change(downstream={"unapplied": {"kind": "imported"}})

    layers = lab.run("destroy")

    assert steps(layers, "create", "update", "replace") == set()
    assert {"gitops.apps.flux2", "downstream.apps.cluster", "rancher.rancher"} <= steps(layers, "delete")
    assert not [name for name in lab.world.clusters() if name.endswith("apps")]
    assert valid_tokens(lab) == {}


def test_a_split_environment_whose_tokens_were_deleted_is_compared_repaired_and_destroyed(open_lab, lab):
    lab.sandbox.down()
    split = open_lab("dev", settings("split"))
    split.run("up")
    delete_tokens(split)
    left = valid_tokens(split).keys()

    assert {layer["result"] for layer in split.run("drift").values()} == {"unchanged"}
    assert valid_tokens(split).keys() == left

    split.run("up", "--refresh")
    assert valid_tokens(split).keys() == set(token_names(split.outputs()).values())

    assert {"gitops.apps.flux2", "downstream.apps.cluster", "rancher.rancher"} <= steps(split.run("destroy"), "delete")
    assert valid_tokens(split) == {}
