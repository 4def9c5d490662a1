"""Tests the kubeconfig that a downstream cluster publishes."""

import asyncio
import base64
from types import SimpleNamespace

import pulumi
import pytest
from pulumi import Output, ResourceOptions
from ruamel.yaml import YAML

from ranchstack.components import RancherAccess, Refused
from ranchstack.components.downstream import endpoints, kubeconfig, scoped_access
from ranchstack.components.downstream.token_descriptions import predecessor_in
from ranchstack.components.rancher.renewal import Issued
from ranchstack.components.rancher.tokens import name_of
from tests.support.in_process_rancher import URL, in_process_rancher


@pytest.fixture
def rancher(tmp_path, monkeypatch):
    with in_process_rancher(tmp_path, monkeypatch) as rancher:
        rancher.edge = rancher.new_cluster("edge")
        yield rancher


@pytest.fixture
def activate(rancher, monkeypatch):
    def activate(last=None, *, preview=False, stored=pulumi.UNKNOWN):
        """Return the kubeconfig, and the inputs and options of the Token if there is one."""
        registered = SimpleNamespace(inputs=None, opts=None)

        def token(name, *, opts, **inputs):
            registered.inputs, registered.opts = inputs, opts
            secret = stored if preview else rancher.new_token(clusterId=rancher.edge)
            return SimpleNamespace(token=Output.from_input(secret), urn=Output.from_input(name))

        async def build():
            access = RancherAccess(url=URL, token=rancher.token, ca_certificate=rancher.ca)
            component, cluster_id = SimpleNamespace(urn=Output.from_input("edge")), Output.from_input(rancher.edge)
            result = await scoped_access.scoped_kubeconfig(
                component, "edge", "edge", cluster_id, ResourceOptions(), rancher=access, last=last
            )
            assert await result.text.is_secret()
            return await result.text.future(), registered

        monkeypatch.setattr(scoped_access.rancher2, "Token", token)
        monkeypatch.setattr(pulumi.runtime, "is_dry_run", lambda: preview)
        monkeypatch.setattr(pulumi.log, "warn", lambda text, resource=None: None)
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(build())

    return activate


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def test_its_token_is_scoped_and_lives_as_long_as_ranchers_own_kubeconfigs(rancher, activate):
    rancher.send("PUT", "/v3/settings/kubeconfig-default-token-ttl-minutes", value="720")
    text, token = activate()
    assert kubeconfig.endpoints_in(text) == [
        endpoints.Endpoint("edge", f"{URL}/k8s/clusters/{rancher.edge}", encoded(rancher.ca))
    ]
    assert (token.inputs["ttl"], token.inputs["description"]) == (720 * 60, "ranchstack kubeconfig")
    assert token.opts.retain_on_delete


def test_the_authorized_endpoint_adds_contexts_and_rancher_stays_the_current_one(rancher, activate):
    cluster = rancher.server.clusters.get(rancher.edge)
    cluster |= {"localClusterAuthEndpoint": {"enabled": True}, "caCert": encoded("its CA")}
    first, second, third = rancher.server.clusters.nodes.where(clusterId=rancher.edge)
    first |= {"requestedHostname": "edge-a", "externalIpAddress": "192.0.2.1"}
    second |= {"requestedHostname": "b", "ipAddress": "2001:db8::2"}
    third |= {"controlPlane": False}
    assert kubeconfig.endpoints_in(activate()[0])[1:] == [
        endpoints.Endpoint("edge-a", "https://192.0.2.1:6443", encoded("its CA")),
        endpoints.Endpoint("edge-b", "https://[2001:db8::2]:6443", encoded("its CA")),
    ]

    cluster["localClusterAuthEndpoint"] |= {"fqdn": "edge.example.com", "caCerts": "its balancer's CA"}
    text = activate()[0]
    assert kubeconfig.endpoints_in(text)[1:] == [
        endpoints.Endpoint("edge-fqdn", "https://edge.example.com", encoded("its balancer's CA"))
    ]
    assert YAML(typ="safe").load(text)["current-context"] == "edge"


def test_a_preview_sees_no_change_whether_or_not_it_is_given_the_last_kubeconfig(rancher, activate):
    rancher.server.clusters.get(rancher.edge)["localClusterAuthEndpoint"] = {"enabled": True}
    text = activate()[0]
    previews = [activate(last, preview=True, stored=kubeconfig.token_in(text))[0] for last in (None, Issued(text))]
    assert (previews, len(kubeconfig.endpoints_in(text))) == ([text, text], 4)


def test_ours_is_kept_until_it_is_due_and_one_that_rancher_generated_is_replaced_at_once(rancher, activate):
    ours, generated = activate()[0], rancher.generated_kubeconfig(rancher.edge)
    assert activate(Issued(ours))[1].opts.ignore_changes == ["description", "ttl"]

    text, token = activate(Issued(generated))
    assert kubeconfig.is_ours(text) and not token.opts.ignore_changes
    assert predecessor_in(token.inputs["description"]) == name_of(kubeconfig.token_in(generated))


@pytest.mark.parametrize("deleted", [True, False])
def test_a_preview_knows_whether_its_token_is_gone_even_when_the_api_token_is(rancher, activate, deleted):
    text = activate()[0]
    for token in [kubeconfig.token_in(text), rancher.token] if deleted else [rancher.token]:
        rancher.send("DELETE", f"/v3/tokens/{name_of(token)}")
    assert bool(activate(Issued(text), preview=True)[1].opts.replace_on_changes) == deleted


def test_a_preview_of_that_change_passes_on_the_old_one_so_that_no_kubernetes_resource_differs(rancher, activate):
    generated = rancher.generated_kubeconfig(rancher.edge)
    assert activate(Issued(generated), preview=True)[0] == generated


def test_a_saved_plan_leaves_that_change_for_later_unless_the_old_token_is_gone(rancher, activate):
    generated = rancher.generated_kubeconfig(rancher.edge)
    text, token = activate(Issued(generated, renew="later"))
    assert (text, token.inputs) == (generated, None)

    rancher.send("DELETE", f"/v3/tokens/{name_of(kubeconfig.token_in(generated))}")
    with pytest.raises(Refused, match="run `up` once without one"):
        activate(Issued(generated, renew="later"))


def test_the_kubeconfig_of_an_earlier_cluster_of_that_name_is_not_passed_on(rancher, activate):
    earlier = rancher.generated_kubeconfig(rancher.new_cluster("earlier"))
    assert kubeconfig.endpoints_in(activate(Issued(earlier, renew="later"))[0])[0].server.endswith(rancher.edge)


def test_a_name_that_yaml_1_1_would_take_for_a_boolean_stays_text():
    text = kubeconfig.written([endpoints.through_rancher("no", "c-1", URL, "")], "token-a:b")
    assert YAML(typ="safe", pure=True).load(f"%YAML 1.1\n---\n{text}")["current-context"] == "no"
