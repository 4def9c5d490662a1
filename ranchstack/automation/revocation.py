"""Revoking the Rancher tokens that a state proves to be ours, once nothing uses them.

Their user may be shared with people and with other environments, so a token that merely looks like ours stays.
Each function returns warnings: a token that cannot be revoked is no reason to fail a run that has done its work.
"""

from collections.abc import Collection, Mapping
from typing import Any

from ranchstack.components.rancher.tokens import name_of
from ranchstack.program.layers.rancher.outputs import FORMER_TOKENS
from ranchstack.program.stacks import StackId

from . import stored_tokens
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.state import State
from .rancher_credentials import RancherCredentials


def revoke_unused(backend: Backend, engine: Engine, stack: StackId, before: State, now: Mapping[str, Any]) -> list[str]:
    """Revoke the kubeconfig tokens that a run dropped or that the provider generated, and stop it generating more.

    `before` are the stack's resources before the run, and `now` is its deployment. Both have their secrets.
    """
    after = now["resources"]
    ours = stored_tokens.kubeconfig_tokens(after)
    ours |= {name: token for name, token in stored_tokens.kubeconfig_tokens(before).items() if not ours.get(name)}
    cluster_ids = stored_tokens.cluster_ids(before) | stored_tokens.cluster_ids(after)
    if not cluster_ids:
        return []
    # An operation that is pending may hold a token that the state lacks, and an edit would drop its record.
    whole = not now.get("pending_operations")
    try:
        rancher = RancherCredentials.of(backend, engine, stack, after if stored_tokens.cluster_ids(after) else before)
        used = stored_tokens.in_use(after, rancher.url)
        found = rancher.signed_in(
            "revocation",
            "sweep",
            ours={name: token for name, token in ours.items() if name not in used},
            cluster_ids=sorted(cluster_ids) if whole else [],
            used=sorted(used),
            renewed=sorted(stored_tokens.predecessors(after)),
        )
        # Last, so that the state goes on proving whose the tokens are until they are gone.
        if whole and stored_tokens.generating(after):
            with backend.editing(stack) as deployment:
                stored_tokens.stop_generating(deployment["resources"])
    except EngineError as error:
        return _not_revoked(ours.keys() - stored_tokens.in_use(after, "") - stored_tokens.predecessors(after), error)
    # Only a state with a ClusterSync dates from when refreshes left tokens behind.
    upgraded = _has_cluster_sync(before) and not _has_cluster_sync(after)
    return [about_unclaimed(found["unclaimed"])] if upgraded and found["unclaimed"] else []


def revoke_api_tokens(backend: Backend, engine: Engine, stack: StackId) -> list[str]:
    """Revoke an installed Rancher's API tokens before it is removed: its data stays in the cluster."""
    ours: dict[str, str] = {}
    try:
        resources = backend.deployment(stack)["resources"]
        rancher = RancherCredentials.of(backend, engine, stack, resources)
        ours = dict.fromkeys(rancher.outputs.get(FORMER_TOKENS.name, []), "")
        for bootstrap in (one.get("outputs", {}) for one in resources if one["type"] == stored_tokens.BOOTSTRAP):
            ours |= {name_of(token): "" for field in ("tempToken", "token") if (token := bootstrap.get(field))}
        rancher.signed_in("revocation", "sweep", ours=ours, cluster_ids=[], used=[], renewed=[])
    except EngineError as error:
        return _not_revoked(ours, error)
    return []


def about_unclaimed(names: Collection[str]) -> str:
    return (
        "These tokens have no scope and were never used, like those that the provider leaves behind, but nothing "
        f"proves that they are this environment's, so they stay valid: {', '.join(names)}. "
        "See 'Tokens that are not revoked' in docs/operations.md."
    )


def _has_cluster_sync(resources: State) -> bool:
    return any(one["type"] == stored_tokens.CLUSTER_SYNC for one in resources)


def _not_revoked(names: Collection[str], error: EngineError) -> list[str]:
    fix = "If Rancher still runs, delete them under Account & API Keys."
    return [f"These Rancher tokens may still be valid: {', '.join(sorted(names))}. {fix} {error}"] if names else []
