"""The Rancher tokens in a stack's state. Resources are given with their secrets, unless they are to be edited."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pulumi.runtime import rpc

from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.components.downstream.token_descriptions import predecessor_in
from ranchstack.components.rancher.tokens import name_of
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM

from .pulumi_cli.state import Resource, State, outputs_of

BOOTSTRAP = "rancher2:index/bootstrap:Bootstrap"
CLUSTER_SYNC = "rancher2:index/clusterSync:ClusterSync"
TOKEN = "rancher2:index/token:Token"
_CLUSTER, _CLUSTER_V2 = "rancher2:index/cluster:Cluster", "rancher2:index/clusterV2:ClusterV2"
# Whenever the provider reads one of these, it creates a token unless the output `kubeConfig` holds one that works.
# No input turns that off, but it leaves a kubeconfig with no user as it is.
_GENERATING = (_CLUSTER, _CLUSTER_V2, CLUSTER_SYNC)
NO_USER = '{"apiVersion": "v1", "kind": "Config"}'


@dataclass(frozen=True, repr=False)
class HeldToken:
    """A token with which a provider signs in."""

    urn: str
    field: str
    """Where a substitute goes."""
    text: str
    token: str
    cluster_id: str | None = None
    sides: tuple[str, ...] = ("inputs", "outputs")


def held_tokens(resources: State, url: str) -> Iterator[HeldToken]:
    """Give the tokens in providers' inputs. A kubeconfig counts only if it leads through the Rancher at `url`."""
    through_rancher = re.compile(rf"{re.escape(url)}/k8s/clusters/([\w-]+)")
    for resource in resources:
        inputs = resource.get("inputs", {})
        if resource["type"] == "pulumi:providers:rancher2" and (token := inputs.get("tokenKey")):
            yield HeldToken(resource["urn"], "tokenKey", token, token)
        elif resource["type"] == "pulumi:providers:kubernetes":
            text = inputs.get("kubeconfig", "")
            if (server := through_rancher.search(text)) and (token := token_in(text)):
                yield HeldToken(resource["urn"], "kubeconfig", text, token, server[1])


def bootstrap_tokens(resources: State) -> Iterator[HeldToken]:
    """Once its token is dead, Bootstrap tries `tempToken`, and then opens a session of admin that it never ends."""
    for resource in resources:
        if resource["type"] == BOOTSTRAP and (token := resource.get("outputs", {}).get("token")):
            yield HeldToken(resource["urn"], "tempToken", token, token, sides=("outputs",))


def generating(resources: State) -> list[Resource]:
    """Return the resources for which the provider may create a token when it next reads them."""
    return [one for one in resources if one["type"] in _GENERATING and _generated(one) != NO_USER]


def stop_generating(resources: State) -> None:
    """Edit a state, so that the provider creates no more tokens for its clusters."""
    for resource in resources:
        if resource["type"] in _GENERATING:
            resource.setdefault("outputs", {})["kubeConfig"] = secret(NO_USER)


def secret(text: str) -> dict[str, Any]:
    """Return a value for an edited state, which the engine encrypts as it imports it."""
    return {rpc._special_sig_key: rpc._special_secret_sig, "plaintext": json.dumps(text)}


def cluster_ids(resources: State) -> set[str]:
    imported = {one.get("id") for one in resources if one["type"] == _CLUSTER}
    provisioned = {one.get("outputs", {}).get("clusterV1Id") for one in resources if one["type"] == _CLUSTER_V2}
    return set(filter(None, imported | provisioned))


def predecessors(resources: State) -> set[str]:
    """Return the names of the tokens that the present kubeconfig tokens followed."""
    descriptions = (one.get("outputs", {}).get("description") or "" for one in resources if one["type"] == TOKEN)
    return set(filter(None, map(predecessor_in, descriptions)))


def kubeconfig_tokens(resources: State) -> dict[str, str]:
    """Return every kubeconfig token that the state proves to be ours, by name. Some have no secret any more."""
    generated = filter(None, (token_in(_generated(one)) for one in generating(resources)))
    held = {name_of(token): token for token in [*generated, *_handed_out(resources)]}
    return dict.fromkeys(predecessors(resources), "") | held


def in_use(resources: State, url: str) -> set[str]:
    """Return the names of the tokens that the stack hands out or signs in with."""
    return set(map(name_of, [*_handed_out(resources), *(one.token for one in held_tokens(resources, url))]))


def _generated(resource: Resource) -> str:
    return resource.get("outputs", {}).get("kubeConfig") or ""


def _handed_out(resources: State) -> list[str]:
    """A destroy that leaves something also leaves the outputs, so only those of the remaining clusters count."""
    outputs, remaining = outputs_of(resources), cluster_ids(resources)
    ids, kubeconfigs = (outputs.get(DOWNSTREAM.keys[field], {}) for field in ("identifier", "kubeconfig"))
    published = (token_in(text) for name, text in kubeconfigs.items() if ids.get(name) in remaining)
    created = (one.get("outputs", {}).get("token") for one in resources if one["type"] == TOKEN)
    return list(filter(None, [*published, *created]))
