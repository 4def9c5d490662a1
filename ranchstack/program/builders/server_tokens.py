"""Keeps RKE2 clusters' server tokens in the environment's store.

Each token that a cluster has had is a resource, named by its place in the secret output `serverTokens`. That list lets
a preview do without Rancher, and a saved plan name a token that does not exist yet.
"""

from datetime import UTC, datetime
from typing import Any

import pulumi
from pulumi import Input, Output

from ranchstack.components.access import RancherAccess
from ranchstack.components.downstream.managed import ManagedCluster
from ranchstack.components.errors import NotReady
from ranchstack.components.outputs import resolved
from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.readiness import until
from ranchstack.components.server_tokens.rancher import TokenWithheld, server_token, state_secret

from ..layers import Part
from ..token_store import SERVER_TOKENS
from ..wiring import Wiring
from .token_stores import keep

_PATIENCE_SECONDS = 120

Record = list[dict[str, str]]


async def keep_server_tokens(wiring: Wiring, part: Part, cluster: ManagedCluster, rancher: RancherAccess) -> None:
    """Call it once the cluster is active."""
    name, previous = str(part.cluster), wiring.previous.values.get(SERVER_TOKENS, {})
    # Clusters that are gone stay on record: their snapshots stay too, and there may be no store.
    if previous:
        wiring.exports.setdefault(SERVER_TOKENS, dict(previous))
    if wiring.environment.settings.downstream[name].kind != "rke2":
        return
    before: Record | None = previous.get(name)
    unknown: Output[Any] = Output.from_input(pulumi.UNKNOWN)
    if pulumi.runtime.is_dry_run():
        record, expected = await _foreseen(name, cluster, rancher, before)
        # A saved plan binds the outputs too, and only `up` knows the time of a new entry.
        wiring.export(SERVER_TOKENS, unknown if expected or record != before else record, name)
    else:
        record, expected = await _current(name, cluster, rancher, before or []), False
        wiring.export(SERVER_TOKENS, record, name)
    tokens: list[Input[str]] = [entry["token"] for entry in record]
    for number, token in enumerate([*tokens, *[unknown] * expected], 1):
        keep(wiring, part, f"{part}.server-token.{number}", token)


async def _current(name: str, cluster: ManagedCluster, rancher: RancherAccess, before: Record) -> Record:
    api, step = await RancherApi.of(rancher), f"Rancher shows the server token of {name}"
    try:
        token = await until(step, lambda: server_token(api, name), seconds=_PATIENCE_SECONDS, resource=cluster)
    except TokenWithheld:
        token = None
    if token:
        return _with(before, token, await resolved(cluster.cluster_id))
    # A team that has no administrator's token can still deploy.
    pulumi.log.warn(
        f"downstream.{name}: its server token is not kept, because Rancher does not show the Secret "
        f"{state_secret(name)}. Let the user of rancherToken get that Secret in the local cluster, then run "
        "`up --force`.",
        cluster,
    )
    return before


async def _foreseen(
    name: str, cluster: ManagedCluster, rancher: RancherAccess, before: Record | None
) -> tuple[Record, bool]:
    """The record as far as a preview can know it, and whether `up` will add a token to that."""
    record, api = before or [], await RancherApi.if_known(rancher)
    if api is None:
        return record, before is None
    try:
        token = await server_token(api, name)
    except TokenWithheld:
        return record, False
    except NotReady:  # Rancher is down, or the API token has ended
        token = None
    if not await cluster.cluster_id.is_known():  # any token is that of the cluster that this one replaces
        return record, True
    cluster_id = await resolved(cluster.cluster_id)
    if token:
        return _with(record, token, cluster_id), False
    # An empty record says that the last `up` was not shown the token.
    return record, before != [] and all(entry["clusterId"] != cluster_id for entry in record)


def _with(record: Record, token: str, cluster_id: str) -> Record:
    """Entries keep their places, which name their resources."""
    if all(entry["token"] != token for entry in record):
        record = [*record, {"token": token, "since": datetime.now(UTC).isoformat(timespec="seconds")}]
    return [{**entry, "clusterId": cluster_id} if entry["token"] == token else entry for entry in record]
