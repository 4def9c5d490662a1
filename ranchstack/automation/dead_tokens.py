"""Getting past a Rancher token that has run out or was deleted.

Refreshes and deletions do not ask the program for credentials: they use the providers in the state. So when Rancher
refuses one, those providers are lent a token that works, and the engine runs again. Nothing else in the state changes.
"""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pulumi.runtime import rpc

from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.program.layers import StackId
from ranchstack.program.published import RANCHER

from .backend import Backend
from .engine import Engine, EngineError
from .report import LayerReport, Result
from .state import Resource, outputs_of

# The words of the rancher2 provider, and of Kubernetes' client.
_REFUSAL = re.compile(r"statusCode \[401\]|asked for the client to provide credentials|must authenticate")


@dataclass(frozen=True, repr=False)
class HeldToken:
    """A Rancher token in a provider's input."""

    urn: str
    field: str
    text: str
    token: str
    cluster_id: str | None = None


def may_be_the_cause(report: LayerReport) -> bool:
    """In a refresh the Kubernetes provider gives its reason only as a warning."""
    return report.result is Result.FAILED and any(map(_REFUSAL.search, [report.error or "", *report.warnings]))


def held_tokens(resources: list[Resource], url: str) -> Iterator[HeldToken]:
    """`resources` have their secrets. A kubeconfig counts only if it leads through the Rancher at `url`."""
    through_rancher = re.compile(rf"{re.escape(url)}/k8s/clusters/([\w-]+)")
    for resource in resources:
        inputs = resource.get("inputs", {})
        if resource["type"] == "pulumi:providers:rancher2" and (token := inputs.get("tokenKey")):
            yield HeldToken(resource["urn"], "tokenKey", token, token)
        elif resource["type"] == "pulumi:providers:kubernetes":
            text = inputs.get("kubeconfig", "")
            if (server := through_rancher.search(text)) and (token := token_in(text)):
                yield HeldToken(resource["urn"], "kubeconfig", text, token, server[1])


@contextmanager
def lent_token(backend: Backend, engine: Engine, stack: StackId, *, in_copy: bool) -> Iterator[dict[str, str] | None]:
    """Gives the variables for another run of the engine, or None if no token in `stack` is dead.

    With `in_copy` that run sees a copy of the state, and the real one is not written. Raises `EngineError`.
    """
    resources = backend.deployment(stack)["resources"]
    home = StackId(stack.environment, stack.layer and RANCHER.layer)
    outputs = outputs_of(resources) if home == stack else backend.outputs(home, show_secrets=True)
    url = outputs.get(RANCHER.keys["url"], "")
    held = list(held_tokens(resources, url)) if url else []
    if not held:
        yield None
        return
    rancher, secrets = {"url": url, "ca": outputs.get(RANCHER.keys["ca_certificate"], "")}, backend.secrets(stack)
    found = engine.probe(
        "tokens",
        "stand_in",
        held=list({(one.token, one.cluster_id) for one in held}),
        spares=_given(outputs.get(RANCHER.keys["token"]), secrets.get("rancherToken", "").strip()),
        passwords=_given(outputs.get("adminPassword"), secrets.get("adminPassword")),
        **rancher,
    )
    if not found["dead"]:
        yield None
        return
    if "token" not in found:
        raise EngineError(_cure(url, installed="rancherToken" not in secrets))
    dead = [one for one in held if one.token in found["dead"]]
    with ExitStack() as afterwards:
        if found.get("session"):
            afterwards.callback(_log_out, engine, rancher, found["token"])
        if in_copy:
            folder = afterwards.enter_context(tempfile.TemporaryDirectory(prefix="ranchstack-"))
            yield _copy(backend, stack, Path(folder), dead, found["token"])
        else:
            with backend.editing(stack) as deployment:
                lend(deployment["resources"], dead, found["token"])
            yield {}


def lend(resources: list[Resource], dead: list[HeldToken], token: str) -> None:
    """The engine encrypts the new values as it imports them."""
    by_urn = {one.urn: one for one in dead}
    for resource in resources:
        if one := by_urn.get(resource["urn"]):
            secret = {
                rpc._special_sig_key: rpc._special_secret_sig,
                "plaintext": json.dumps(one.text.replace(one.token, token)),
            }
            for side in ("inputs", "outputs"):
                resource.setdefault(side, {})[one.field] = secret


def _copy(backend: Backend, stack: StackId, folder: Path, dead: list[HeldToken], token: str) -> dict[str, str]:
    """Of `stack` and the stacks that it reads, in a backend of their own. Their secrets stay encrypted."""
    elsewhere, existing = {"PULUMI_BACKEND_URL": folder.as_uri()}, backend.deployed()
    exports = backend.for_each([stack, *(one for one in stack.may_need() if one in existing)], backend.export)
    lend(exports[stack]["deployment"]["resources"], dead, token)
    for one, exported in exports.items():
        backend.copy(one, exported, _key_of(exported["deployment"]), elsewhere)
    return elsewhere


def _key_of(deployment: Mapping[str, Any]) -> str:
    key = deployment["secrets_providers"]
    if key["type"] not in ("passphrase", "cloud"):
        raise EngineError(
            "A Rancher token in the state has run out or was deleted, and Pulumi Cloud's key opens no copy of the "
            "state to compare. Run `up --force`, without --refresh, first."
        )
    return str(key["state"].get("url", "passphrase"))


def _given(*values: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))


def _log_out(engine: Engine, rancher: Mapping[str, str], token: str) -> None:
    with suppress(EngineError):  # Rancher may just have been destroyed
        engine.probe("tokens", "log_out", token=token, **rancher)


def _cure(url: str, *, installed: bool) -> str:
    cause = f"A token in the state has run out or was deleted, and {url} refuses"
    if installed:
        return f"{cause} the admin password too. Set the secret adminPassword to the password that admin has now."
    return f"{cause} the secret rancherToken too. Make an API key with no scope there, and set the secret to it."
