"""Watches Rancher delete a cluster. The provider waits for that for half an hour, and says nothing meanwhile."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ranchstack import probes

from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.events import EventLog
from .pulumi_cli.state import StoredState, name_of
from .rancher_credentials import provider_api
from .resource_types import CLUSTER_V2

_INTERVAL_SECONDS = 5


@contextmanager
def watched(backend: Backend, engine: Engine, log: EventLog) -> Iterator[None]:
    """While the engine deletes a cluster, report what Rancher waits for, and delete the records that block it."""
    ended = threading.Event()

    def watch() -> None:
        state = None
        while not ended.wait(_INTERVAL_SECONDS):
            try:
                if urns := {urn for urn in log.deleting if f"{CLUSTER_V2}::" in urn}:
                    state = state or StoredState.of(backend.deployment(log.stack))
                    _unblock(engine, log, state, urns)
            except EngineError as error:
                log.show_progress(f"cannot see what Rancher waits for: {error}")

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _unblock(engine: Engine, log: EventLog, state: StoredState, urns: set[str]) -> None:
    for cluster in (resource for resource in state.resources if resource["urn"] in urns):
        api = provider_api(state.provider_inputs(cluster))
        obstacle = engine.probe(probes.deletions.unblock, api, cluster["id"].partition("/")[2])
        if obstacle and (progress := f"deleting {name_of(cluster)}: Rancher waits for {obstacle}") != log.last_progress:
            log.show_progress(progress)
