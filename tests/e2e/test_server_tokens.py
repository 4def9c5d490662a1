"""A cluster's server token is kept, then its successor, and both are found after destroy and a second deployment."""

import base64
import hashlib
import json
import ssl
from pathlib import Path

import httpx
import pytest

from ranchstack.automation import Project
from ranchstack.automation.pulumi_cli.engine import Engine, EngineError
from ranchstack.automation.server_tokens import kept_agent_token, kept_tokens
from ranchstack.sandbox.world import FailingRequests
from ranchstack.sandbox.world.assumptions import Assumptions
from tests.support.canaries import forms_of
from tests.support.settings import SECRET

HOST, ACCOUNT = "rancher.corp.example.com", "123456789012"
FOLDER = "/ranchstack/ranchstack-dev/server-tokens/apps"
GROUP = f"/subscriptions/{Assumptions().azure_subscription}/resourceGroups/safe"
PARAMETERS = {"kind": "parameterStore", "region": "us-east-1"}
VAULT = {"kind": "keyVault", "vaultId": f"{GROUP}/providers/Microsoft.KeyVault/vaults/Team-Vault"}
SUCCESSOR = "a-token-that-someone-rotated-to-by-hand"


@pytest.fixture(scope="module")
def lab(open_lab):
    config = {
        "layout": "single",
        "aws": {"accountId": ACCOUNT},
        "versions": {"rancher": "2.14.3", "downstream": "v1.34.9+rke2r1"},
        "rancher": {"url": f"https://{HOST}"},
        "rancherToken": SECRET,
        "backupAccessKey": SECRET,
        "backupSecretKey": SECRET,
        "backups": {"kind": "existing", "bucket": "snapshots", "tokenStore": PARAMETERS},
        "downstream": {"apps": {}},
    }
    return open_lab("dev", config)


@pytest.fixture(scope="module")
def first(lab):
    """Deploy from a plan that was saved before the cluster and its token existed, and return the token."""
    plan = str(lab.folder / "plan.json")
    lab.run("preview", "--save-plan", plan)
    lab.run("up", "--plan", plan)
    return in_rancher(lab)


def in_rancher(lab, key="serverToken"):
    (secret,) = lab.rancher("secret")
    return base64.b64decode(secret["data"][key]).decode()


def short_hash(token):
    return hashlib.sha256(token.encode()).hexdigest()[:12]


def parameters(lab):
    found = lab.aws("ssm").get_parameters_by_path(Path=FOLDER, WithDecryption=True)["Parameters"]
    return {parameter["Value"]: parameter for parameter in found}


def found(lab):
    """Return the stored tokens as `backup restore` finds them, without the state."""
    rehearsal = lab.sandbox.rehearsal("dev")
    return kept_tokens(Engine(rehearsal.environ), Project(rehearsal.folder).load("dev"), "apps", {})


def test_the_token_is_stored_under_a_key_of_its_own(lab, first):
    assert list(parameters(lab)) == [first]
    ssm, agent = lab.aws("ssm"), f"{FOLDER.replace('server-', 'agent-')}/{short_hash(first)}"
    assert ssm.get_parameter(Name=agent, WithDecryption=True)["Parameter"]["Value"] == in_rancher(lab, "agentToken")
    described = [(one["Type"], one["KeyId"]) for one in ssm.describe_parameters()["Parameters"]]
    assert described == [("SecureString", lab.outputs()["serverTokensKey"])] * 2


def test_plain_pulumi_adds_a_changed_token_and_leaves_the_earlier_one(lab, first):
    before, access = parameters(lab)[first], lab.world.existing_rancher("dev")
    httpx.put(
        f"https://{HOST}/v1/secrets/fleet-default/apps-rke-state",
        json={
            "data": {**lab.rancher("secret")[0]["data"], "serverToken": base64.b64encode(SUCCESSOR.encode()).decode()}
        },
        headers={"Authorization": f"Bearer {access['token']}"},
        proxy=lab.world.environ("dev")["HTTPS_PROXY"],
        verify=ssl.create_default_context(cadata=access["ca"]),
    ).raise_for_status()
    done = lab.pulumi("up", "-s", "dev", "--yes", "--diff")
    assert parameters(lab).keys() == {first, SUCCESSOR}
    assert parameters(lab)[first] == before

    backend = lab.sandbox.rehearsal("dev").environ["PULUMI_BACKEND_URL"].removeprefix("file://")
    files = [*lab.sandbox.folder.rglob("*.log"), *Path(backend).rglob("*.json"), lab.folder / "plan.json"]
    written = done.stdout + done.stderr + "".join(file.read_text(errors="replace") for file in files)
    assert short_hash(SUCCESSOR) in written
    assert [
        form
        for token in (first, SUCCESSOR, in_rancher(lab, "agentToken"))
        for form in forms_of(token)
        if form in written
    ] == []


def test_a_preview_is_empty_whether_or_not_rancher_answers(lab, first):
    lab.assert_up_to_date()
    lab.world.faults(FailingRequests(HOST, "/v1/secrets", status=503, times=None))
    try:
        lab.assert_up_to_date()
    finally:
        lab.world.faults()


def test_both_outlive_destroy_with_a_last_snapshot_and_a_second_deployment_adds_a_third(lab, first):
    kept = lab.run("destroy", "--allow", "downstream.apps.cluster")["dev"]["kept"]
    [apps] = json.loads(lab.cli("backup", "list", "dev", "--sandbox", "--json").stdout)["clusters"]
    assert (apps["freshness"], apps["newest"]["name"].startswith("on-demand-")) == ("not deployed", True)
    assert f"downstream.apps.server-token.1: Parameter {FOLDER}/{short_hash(first)}" in kept
    assert any(line.startswith("downstream.serverTokens.key: Key ") for line in kept)
    key = lab.aws("ssm").describe_parameters()["Parameters"][0]["KeyId"]
    assert lab.aws("kms").describe_key(KeyId=key)["KeyMetadata"]["KeyState"] == "Enabled"
    newest, oldest = found(lab)
    assert (newest.hash, oldest.hash) == (short_hash(SUCCESSOR), short_hash(first))
    assert f"--name {FOLDER}/{short_hash(first)} --with-decryption" in oldest.command

    lab.pulumi("up", "-s", "dev", "--yes", "--skip-preview")
    assert parameters(lab).keys() == {first, SUCCESSOR, in_rancher(lab)} and len(parameters(lab)) == 3


def test_a_key_vault_takes_over_what_is_on_record_and_the_token_of_a_rebuilt_cluster(lab, first):
    third, cluster = in_rancher(lab), "**::downstream.apps.cluster"
    lab.change(disposable=True, backups={"tokenStore": VAULT | {"region": None}})
    lab.pulumi("state", "unprotect", "--all", "-s", "dev", "--yes")
    up = ["pulumi", "--non-interactive", "up", "-s", "dev", "--yes", "--skip-preview", "--replace", cluster]
    lab.cli("sandbox", "run", "--", "env", "RANCHSTACK_ALLOW=disposable,backups.tokenStore", *up)
    fourth, agent = in_rancher(lab), in_rancher(lab, "agentToken")
    assert fourth != third
    assert [step for step in lab.run("preview", "--refresh")["dev"]["steps"] if "oken" in step["name"]] == []

    kept = lab.run("destroy")["dev"]["kept"]
    assert sum("Secret https://team-vault.vault.azure.net/secrets/ranchstack-dev-apps-" in line for line in kept) == 4
    rehearsal = lab.sandbox.rehearsal("dev")
    environment = Project(rehearsal.folder).load("dev")
    kept_agent = kept_agent_token(Engine(rehearsal.environ), environment, "apps", {}, short_hash(fourth))
    assert kept_agent.hash == short_hash(agent)
    assert {token.hash for token in found(lab)} == {short_hash(third), short_hash(fourth)}
    assert len(parameters(lab)) == 3


def test_a_store_that_cannot_be_listed_is_not_treated_as_empty(lab, first):
    lab.world.faults(FailingRequests("team-vault.vault.azure.net", status=403, times=None))
    with pytest.raises(EngineError, match=r"answers 403.*Key Vault Secrets User"):
        found(lab)
