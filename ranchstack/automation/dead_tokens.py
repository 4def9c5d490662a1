"""Getting past a Rancher token that has expired or was deleted.

Refreshes and deletions do not ask the program for credentials: they use those in the state. So where Rancher refuses
one, a token that works is lent in its place. A preview gets a copy of the state, because it must write nothing.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ranchstack.program.layers import StackId

from . import stored_tokens
from .backend import Backend
from .engine import Engine, EngineError
from .rancher_credentials import LockedOut, RancherCredentials
from .state import State
from .stored_tokens import HeldToken


@contextmanager
def usable_state(
    backend: Backend, engine: Engine, stack: StackId, resources: State, *, in_copy: bool, refresh: bool
) -> Iterator[dict[str, str] | None]:
    """Give the variables for a run on a state whose tokens work, or None if the stored state will do.

    `resources` are those of `stack`, with their secrets. With `in_copy` the stored state is not written, and a refresh
    creates no token that would then be lost. Raises `EngineError`.
    """
    with ExitStack() as afterwards:
        dead, token = _dead_and_substitute(backend, engine, stack, resources, afterwards, refresh=refresh)

        def edit(state: State) -> None:
            _lend(state, dead, token)
            if in_copy:
                stored_tokens.stop_generating(state)

        if in_copy and (dead or (refresh and stored_tokens.generating(resources))):
            folder = afterwards.enter_context(tempfile.TemporaryDirectory(prefix="ranchstack-"))
            yield _copy(backend, stack, Path(folder), edit)
        elif dead:
            with backend.editing(stack) as deployment:
                edit(deployment["resources"])
            yield {}
        else:
            yield None


@contextmanager
def substitute_kubeconfigs(
    backend: Backend, engine: Engine, stack: StackId, resources: State
) -> Iterator[dict[str, str]]:
    """Give, for each kubeconfig in `resources` whose token Rancher refuses, one that works. No state is written."""
    with ExitStack() as afterwards:
        dead, token = _dead_and_substitute(backend, engine, stack, resources, afterwards, refresh=False)
        yield {one.text: one.text.replace(one.token, token) for one in dead if one.field == "kubeconfig"}


def _dead_and_substitute(
    backend: Backend, engine: Engine, stack: StackId, resources: State, afterwards: ExitStack, *, refresh: bool
) -> tuple[list[HeldToken], str]:
    """Rancher itself is asked, because providers report a dead token in many ways, and some not at all."""
    try:
        rancher = RancherCredentials.of(backend, engine, stack, resources)
        held = list(stored_tokens.held_tokens(resources, rancher.url))
        held += stored_tokens.bootstrap_tokens(resources) if refresh else []
        if not (rancher.url and held):
            return [], ""
        found = rancher.signed_in("tokens", "stand_in", held=list({(one.token, one.cluster_id) for one in held}))
    except LockedOut:
        raise
    except EngineError:  # Rancher is down or gone, which the run itself reports if it matters
        return [], ""
    if found.get("session"):
        afterwards.callback(_log_out, rancher, found["token"])
    return [one for one in held if one.token in found["dead"]], found.get("token", "")


def _lend(resources: State, dead: list[HeldToken], token: str) -> None:
    by_urn = {one.urn: one for one in dead}
    for resource in resources:
        if one := by_urn.get(resource["urn"]):
            for side in one.sides:
                resource.setdefault(side, {})[one.field] = stored_tokens.secret(one.text.replace(one.token, token))


def _copy(backend: Backend, stack: StackId, folder: Path, edit: Callable[[State], None]) -> dict[str, str]:
    """Copy `stack` and the stacks that it reads into a backend of their own. Their secrets stay encrypted."""
    elsewhere, existing = {"PULUMI_BACKEND_URL": folder.as_uri()}, backend.deployed()
    exports = backend.for_each([stack, *(one for one in stack.may_need() if one in existing)], backend.export)
    edit(exports[stack]["deployment"]["resources"])
    for one, exported in exports.items():
        backend.copy(one, exported, _key_of(exported["deployment"]), elsewhere)
    return elsewhere


def _key_of(deployment: Mapping[str, Any]) -> str:
    key = deployment["secrets_providers"]
    if key["type"] not in ("passphrase", "cloud"):
        raise EngineError(
            "A refresh of this state would fail on a dead Rancher token, or create one that nothing revokes, and "
            "Pulumi Cloud's key opens no copy of the state. Run `ranchstack up --force`, without --refresh, first."
        )
    return str(key["state"].get("url", "passphrase"))


def _log_out(rancher: RancherCredentials, token: str) -> None:
    with suppress(EngineError):  # the session then expires by itself
        rancher.probe("tokens", "log_out", token=token)
