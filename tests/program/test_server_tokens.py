import json

import pytest

from ranchstack.sandbox.world.aws.permissions import is_allowed
from tests.support.checks import checked, problems, resources
from tests.support.settings import example, sample

SUBSCRIPTION = "aaaaaaaa-0000-4000-8000-000000000000"
VAULT_ID = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/safe/providers/Microsoft.KeyVault/vaults/team"
TOKEN, AGENT = "downstream.apps.server-token.1", "downstream.apps.agent-token.1"


def with_store(**store):
    return example("existing-rancher", backups={"tokenStore": store or None})


def types(planned):
    return [resource["type"] for resource in planned.values()]


def test_a_managed_bucket_brings_one_key_for_all_clusters_which_no_backup_user_may_use(tmp_path):
    clusters = {"batch": {}, "edge": {"kind": "imported"}}
    planned = resources(tmp_path, sample("prod", promoteFrom=None, downstream=clusters))
    tokens = [name for name in planned if ".server-token." in name]
    assert tokens == [TOKEN, "downstream.batch.server-token.1"]
    assert [name for name, one in planned.items() if one["type"] == "aws:kms/key:Key"] == [
        "rancher.keyStore.key",
        "downstream.serverTokens.key",
    ]
    assert all(planned[name]["retainOnDelete"] for name in [*tokens, "downstream.serverTokens.key"])

    policies = [json.loads(one["inputs"]["policy"]) for one in planned.values() if one["type"].endswith(":UserPolicy")]
    bucket = planned["backups.bucket"]["inputs"]["bucket"]
    assert is_allowed(policies, "s3:GetObject", f"arn:aws:s3:::{bucket}/apps/snapshot", {})
    parameter = "arn:aws:ssm:us-east-1:123456789012:parameter/ranchstack/ranchstack-dev/server-tokens/apps/0"
    assert not any(is_allowed(policies, f"ssm:GetParameter{more}", parameter, {}) for more in ("", "s", "sByPath"))


def test_a_disposable_environment_keeps_every_token_and_no_key_to_pay_for(tmp_path):
    config = example("rke2", disposable=True, versions={"downstream": "v1.34.9+rke2r1"}, downstream={"apps": {}})
    planned = resources(tmp_path, config)
    kept = [name for name, one in planned.items() if one["retainOnDelete"] and one["type"].startswith("aws:")]
    assert set(kept) == {"cluster.server-token", TOKEN, AGENT}


def test_a_protected_management_cluster_keeps_its_keys_and_what_decrypts_them(tmp_path):
    planned = resources(tmp_path, example("rke2"))
    assert planned["cluster.keys"]["retainOnDelete"] and planned["cluster.keys-encryption"]["retainOnDelete"]
    assert "cluster.server-token" not in planned


def test_a_key_vault_needs_nothing_of_aws(tmp_path):
    planned = resources(tmp_path, with_store(kind="keyVault", vaultId=VAULT_ID))
    assert (planned[TOKEN]["inputs"]["keyVaultId"], planned[TOKEN]["retainOnDelete"]) == (VAULT_ID, True)
    assert planned[AGENT]["retainOnDelete"] and "ranchstack-cluster" not in planned[AGENT]["inputs"]["tags"]
    assert planned["downstream.serverTokens.azure"]["inputs"]["subscriptionId"] == SUBSCRIPTION
    assert not [kind for kind in types(planned) if "aws" in kind]


@pytest.mark.parametrize(("store", "warned"), [({}, ["backups.tokenStore"]), ({"kind": "none"}, [])])
def test_with_no_store_the_settings_are_valid_and_a_warning_names_the_one_to_add(tmp_path, store, warned):
    report = checked(tmp_path, with_store(**store) | {"disposable": True})
    assert report.ok and TOKEN not in [resource.name for resource in report.resources]
    assert [warning.setting for warning in report.warnings] == warned


@pytest.mark.parametrize(
    ("store", "setting", "words"),
    [
        ({"kind": "keyVault", "vaultId": "https://team.vault.azure.net"}, "backups.tokenStore.vaultId", "az keyvault"),
        ({"kind": "parameterStore", "region": "us-east-1"}, "aws.accountId", "is required"),
        ({"kind": "ssm"}, "backups.tokenStore.kind", "parameterStore"),
    ],
)
def test_a_store_that_cannot_work_is_refused(tmp_path, store, setting, words):
    assert words in problems(tmp_path, with_store(**store))[setting]
