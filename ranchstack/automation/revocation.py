"""Revoking the Rancher tokens that a state shows to be ours, once nothing uses them.

Their user may be shared with people and with other environments, so a token that merely looks like ours stays.
Each function returns warnings: a token that cannot be revoked is no reason to fail a run that has done its work.
"""

from collections.abc import Collection, Mapping
from typing import Any

from ranchstack.components.rancher.tokens import name_of
from ranchstack.probes import revocation
from ranchstack.probes.revocation import Sweep
from ranchstack.program.layers.rancher.outputs import FORMER_TOKENS
from ranchstack.program.stacks import StackId

from . import stored_tokens
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.state import State
from .rancher_credentials import RancherCredentials, needs_rancher
from .resource_types import BOOTSTRAP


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
    is_complete = not now.get("pending_operations")
    used, renewed = stored_tokens.in_use(after), stored_tokens.predecessors(after)
    try:
        rancher = RancherCredentials.of(backend, stack, after if stored_tokens.cluster_ids(after) else before)
        sweep = Sweep(
            our_tokens={name: token for name, token in ours.items() if name not in used},
            cluster_ids=cluster_ids if is_complete else (),
            keep=used,
            # Until a kubeconfig has been renewed, another stack can have no token but the current one.
            keep_if_scoped=renewed | (_used_by_other_stacks(backend, stack) if renewed else set()),
        )
        unclaimed = _sweep(engine, rancher, sweep)
        # This comes last, so that the state still shows whose the tokens are until they are gone.
        if is_complete and stored_tokens.generating(after):
            with backend.editing(stack) as deployment:
                stored_tokens.stop_generating(deployment["resources"])
    except EngineError as error:
        return _not_revoked(ours.keys() - used - renewed, error)
    # Only a state with a ClusterSync dates from when refreshes left tokens behind.
    upgraded = _has_cluster_sync(before) and not _has_cluster_sync(after)
    return [about_unclaimed(unclaimed)] if upgraded and unclaimed else []


def revoke_api_tokens(backend: Backend, engine: Engine, stack: StackId) -> list[str]:
    """Revoke an installed Rancher's API tokens before it is removed: its data stays in the cluster."""
    ours: dict[str, str] = {}
    try:
        resources = backend.deployment(stack)["resources"]
        rancher = RancherCredentials.of(backend, stack, resources)
        ours = dict.fromkeys(FORMER_TOKENS.get(rancher.outputs) or [], "")
        for bootstrap in (one.get("outputs", {}) for one in resources if one["type"] == BOOTSTRAP):
            ours |= {name_of(token): "" for field in ("tempToken", "token") if (token := bootstrap.get(field))}
        _sweep(engine, rancher, Sweep(our_tokens=ours))
    except EngineError as error:
        return _not_revoked(ours, error)
    return []


def about_unclaimed(names: Collection[str]) -> str:
    return (
        "These tokens have no scope and were never used, like those that the provider leaves behind, but nothing "
        f"shows that they are this environment's, so they stay valid: {', '.join(names)}. "
        "See 'Tokens that are not revoked' in docs/credentials.md."
    )


def _sweep(engine: Engine, rancher: RancherCredentials, sweep: Sweep) -> list[str]:
    return rancher.signed_in(lambda login: engine.probe(revocation.sweep, login, sweep))


def _used_by_other_stacks(backend: Backend, stack: StackId) -> set[str]:
    """Return the names of the tokens in the other stacks' states. A stack that has not run lately has an old one."""
    others = [one for one in backend.deployed() if one != stack and needs_rancher(one)] if stack.layer else []
    deployments = backend.deployments(others).values()
    return {name for deployment in deployments for name in stored_tokens.in_use(deployment["resources"])}


def _has_cluster_sync(resources: State) -> bool:
    return any(one["type"] == stored_tokens.CLUSTER_SYNC for one in resources)


def _not_revoked(names: Collection[str], error: EngineError) -> list[str]:
    fix = "If Rancher still runs, delete them under Account & API Keys."
    return [f"These Rancher tokens may still be valid: {', '.join(sorted(names))}. {fix} {error}"] if names else []
