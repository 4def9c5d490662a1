"""The Rancher tokens in a stack's state. Resources are given with their secrets, unless they are to be edited."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.components.downstream.token_descriptions import predecessor_in
from ranchstack.components.rancher.tokens import name_of
from ranchstack.program.layers.downstream.outputs import CLUSTER_IDS, KUBECONFIGS

from .ownership import is_ours
from .pulumi_cli.markers import plaintext_secret
from .pulumi_cli.state import Resource, State, input_text, outputs_of
from .resource_types import BOOTSTRAP, CLUSTER, CLUSTER_V2, PROVIDER_PREFIX, TOKEN

CLUSTER_SYNC = "rancher2:index/clusterSync:ClusterSync"
"""Only a state that 0.2.0 wrote has one of ours."""
# Whenever the provider reads one of these, it creates a token unless the output `kubeConfig` has one that works.
# No input turns that off, but it leaves a kubeconfig with no user as it is.
_GENERATING = (CLUSTER, CLUSTER_V2, CLUSTER_SYNC)
NO_USER = '{"apiVersion": "v1", "kind": "Config"}'
# A token is its name, a colon and its secret.
_TOKEN_NAME = re.compile(r"(?:token|kubeconfig)-[\w-]+(?=:\w)")


@dataclass(frozen=True, repr=False)
class StoredToken:
    """A token with which a provider signs in."""

    urn: str
    field: str
    """The property that a substitute goes into."""
    text: str
    token: str
    cluster_id: str | None = None
    sides: tuple[str, ...] = ("inputs", "outputs")


def provider_tokens(resources: State, url: str) -> Iterator[StoredToken]:
    """Yield the tokens with which providers sign in to the Rancher at `url`. Another server must get no substitute."""
    through_rancher = re.compile(rf"{re.escape(url)}/k8s/clusters/([\w-]+)")
    for provider in (one for one in resources if one["type"].startswith(PROVIDER_PREFIX)):
        inputs = provider.get("inputs", {})
        if token := inputs.get("tokenKey"):
            if urlsplit(inputs.get("apiUrl", "")).netloc == urlsplit(url).netloc:
                yield StoredToken(provider["urn"], "tokenKey", token, token)
        elif isinstance(text := inputs.get("kubeconfig"), str):
            server = through_rancher.search(text)
            if server and (token := token_in(text)):
                yield StoredToken(provider["urn"], "kubeconfig", text, token, server[1])


def token_names_in(resource: Resource) -> set[str]:
    """Return the names of the tokens anywhere in its inputs, whether it is a provider, a Secret or anything else."""
    return set(_TOKEN_NAME.findall(input_text(resource)))


def bootstrap_tokens(resources: State) -> Iterator[StoredToken]:
    """Yield Bootstrap's token. If that is refused, it tries `tempToken`, then logs in as admin and never logs out."""
    for resource in resources:
        if resource["type"] == BOOTSTRAP and (token := resource.get("outputs", {}).get("token")):
            yield StoredToken(resource["urn"], "tempToken", token, token, sides=("outputs",))


def generating(resources: State) -> list[Resource]:
    """Return the resources of ours for which the provider may create a token when it next reads them."""
    return [one for one in _ours(resources, *_GENERATING) if _generated(one) != NO_USER]


def stop_generating(resources: State) -> None:
    """Edit a state, so that the provider creates no more tokens for our clusters."""
    for resource in _ours(resources, *_GENERATING):
        resource.setdefault("outputs", {})["kubeConfig"] = plaintext_secret(NO_USER)


def cluster_ids(resources: State) -> set[str]:
    imported = {one.get("id") for one in _ours(resources, CLUSTER)}
    provisioned = {one.get("outputs", {}).get("clusterV1Id") for one in _ours(resources, CLUSTER_V2)}
    return set(filter(None, imported | provisioned))


def predecessors(resources: State) -> set[str]:
    """Return the names of the tokens that the current kubeconfig tokens replaced."""
    descriptions = (one.get("outputs", {}).get("description") or "" for one in _ours(resources, TOKEN))
    return set(filter(None, map(predecessor_in, descriptions)))


def kubeconfig_tokens(resources: State) -> dict[str, str]:
    """Return every kubeconfig token that the state shows to be ours, by name. Some have no secret any more."""
    generated = filter(None, (token_in(_generated(one)) for one in generating(resources)))
    stored = {name_of(token): token for token in [*generated, *_handed_out(resources)]}
    return dict.fromkeys(predecessors(resources), "") | stored


def in_use(resources: State) -> set[str]:
    """Return the names of the tokens that the stack hands out, or that any of its resources was given."""
    return set(map(name_of, _handed_out(resources))).union(*map(token_names_in, resources))


def _ours(resources: State, *types: str) -> list[Resource]:
    """Leave out a user's own clusters and tokens, whose kubeconfigs may be in use anywhere."""
    return [one for one in resources if one["type"] in types and is_ours(one["urn"])]


def _generated(resource: Resource) -> str:
    return resource.get("outputs", {}).get("kubeConfig") or ""


def _handed_out(resources: State) -> list[str]:
    # A destroy that leaves something also leaves the outputs, so only those of the remaining clusters count.
    outputs, remaining = outputs_of(resources), cluster_ids(resources)
    kubeconfigs = (
        text for name, text in KUBECONFIGS.entries(outputs).items() if CLUSTER_IDS.entry(outputs, name) in remaining
    )
    created = (one.get("outputs", {}).get("token") for one in _ours(resources, TOKEN))
    return list(filter(None, [*map(token_in, kubeconfigs), *created]))
