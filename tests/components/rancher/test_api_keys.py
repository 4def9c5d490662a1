"""Tests what is said of each kind of key and of each refused login, as Rancher answers them."""

import asyncio
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pulumi
import pytest

from ranchstack import probes
from ranchstack.components import Refused
from ranchstack.components.downstream import deploy_user, endpoints, kubeconfig
from ranchstack.components.rancher import passwords
from ranchstack.components.rancher.api import RancherApi, TokenRefused
from ranchstack.components.rancher.login import LocalLoginHidden
from ranchstack.components.rancher.tokens import name_of
from ranchstack.program.config.validation import checked_environment
from ranchstack.program.health.symptoms import Installed, Subject
from ranchstack.program.layers.downstream.credentials import downstream_credentials
from ranchstack.program.layers.rancher.credentials import rancher_credentials
from ranchstack.program.stacks import Part
from tests.sandbox.world.fakes import HOST
from tests.support.in_process_rancher import URL, in_process_rancher
from tests.support.settings import example
from tests.support.token_states import root, text_for

PASSWORD = "long enough to pass"


@pytest.fixture
def rancher(tmp_path, monkeypatch):
    with in_process_rancher(tmp_path, monkeypatch) as rancher:
        yield rancher


def lifetimes(rancher, deploy_users=None, **outputs):
    published = root(rancher, **outputs)["outputs"]
    users = {name: SimpleNamespace(local_user=user) for name, user in (deploy_users or {}).items()}
    declared = [
        *rancher_credentials("dev", published),
        *downstream_credentials(SimpleNamespace(downstream=users), published),
    ]
    return dict(zip((one.name for one in declared), rancher.probe(probes.lifetimes.lifetimes, declared), strict=True))


def environment(folder, token, version):
    config = example("existing-rancher", rancherToken=None, backups=None, backupAccessKey=None, backupSecretKey=None)
    config["versions"]["rancher"] = version
    given = {"name": "dev", "project": "platform", "folder": folder, "problems": []}
    return checked_environment(config=config, secrets={"rancherToken": token}, **given)


def test_the_proxys_403_for_an_invalid_token_is_a_refusal_and_not_a_missing_object(rancher):
    api = RancherApi.at(URL, "token-gone:secret", rancher.ca)
    with pytest.raises(TokenRefused):
        asyncio.run(api.get_if_shown(f"/k8s/clusters/{rancher.new_cluster('edge')}/version"))


def test_status_says_why_a_cluster_behind_the_proxy_cannot_be_read(rancher):
    through = endpoints.through_rancher("edge", rancher.new_cluster("edge"), URL, rancher.ca)
    outputs = {"kubeconfigs": {"edge": kubeconfig.written([through], "token-gone:secret")}}
    flux = Subject(Part("gitops", "edge"), Part("downstream", "edge"), (Installed("Release", "flux-system", "flux2"),))
    [[found]] = rancher.probe(probes.health.symptoms, "dev", outputs, [flux])
    assert found.message == "the Kubernetes API refuses the kubeconfig: it has expired or was revoked"
    assert found.fix == "`ranchstack up dev --force` renews it."


def test_status_reads_the_expiry_of_an_ext_key(rancher):
    life = lifetimes(rancher, rancherToken=rancher.new_ext_key(ttl=10 * 86_400_000))["rancher.api-token"]
    left = life[1] - datetime.now(UTC)
    assert timedelta(days=9, hours=23) < left <= timedelta(days=10)


@pytest.mark.parametrize(
    ("token", "words"),
    [("ext/token-abcde:canary", "before 2.15. Create a key with no scope"), ("canary", "not a bearer token")],
)
def test_a_key_that_cannot_work_is_refused_with_the_settings(tmp_path, token, words):
    with pytest.raises(Refused, match=f"rancherToken: .*{words}") as refusal:
        environment(tmp_path, token, "2.14.3")
    assert "canary" not in str(refusal.value)


def test_an_ext_key_is_accepted_from_2_15(tmp_path):
    assert environment(tmp_path, "ext/token-abcde:secret", "2.15.0").secrets["rancherToken"].startswith("ext/")


def test_status_says_that_a_kubeconfig_has_expired_even_if_the_api_token_has_too(rancher):
    edge, dead = rancher.new_cluster("edge"), "token-gone:secret"
    outputs = {"rancherToken": dead, "clusterIds": {"edge": edge}, "kubeconfigs": {"edge": text_for(edge, dead)}}
    assert lifetimes(rancher, **outputs)["downstream.edge.kubeconfig"][1] == datetime.fromtimestamp(0, UTC)


@pytest.mark.parametrize(
    ("disabled", "password", "words"),
    [(True, PASSWORD, "pipeline is disabled in Rancher"), (False, "an earlier password", "changed by hand")],
    ids=["disabled", "changed"],
)
def test_a_disabled_user_is_distinguished_from_a_changed_password(rancher, monkeypatch, disabled, password, words):
    user_id = rancher.new_user("pipeline", PASSWORD)
    token, warnings = rancher.new_token(rancher.log_in("pipeline", PASSWORD)), []
    rancher.send("PUT", f"/v3/users/{user_id}", enabled=not disabled)
    monkeypatch.setattr(pulumi.log, "warn", warnings.append)

    outputs = {"deployTokens": {"edge": token}, "deployPasswords": {"edge": password}}
    assert words in lifetimes(rancher, {"edge": "pipeline"}, **outputs)["downstream.edge.deploy-token"]
    api = RancherApi.at(URL, rancher.token, rancher.ca)
    assert asyncio.run(deploy_user._renewal_time(api, "pipeline", password, token)) is None
    assert words in warnings[0]


def test_a_hidden_local_login_is_not_waited_for(rancher):
    rancher.hide_local_login()
    with pytest.raises(LocalLoginHidden):
        asyncio.run(passwords.wait_for_password(HOST, rancher.ca, [rancher.password], seconds=600, resource=None))
    assert rancher.token_names == {name_of(rancher.token)}
