"""Getting past a Rancher token that has expired or was deleted.

Refreshes and deletions do not ask the program for credentials: they use those in the state. So where Rancher refuses
one, a token that works is lent in its place. A preview gets a copy of the state, because it must write nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from ranchstack.program.stacks import StackId

from . import stored_tokens
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.state import State
from .rancher_credentials import LockedOut, RancherCredentials
from .scratch import edited_copy
from .stored_tokens import HeldToken

_NO_COPY = (
    "A refresh of this state would fail on a dead Rancher token, or create one that nothing revokes, and "
    "Pulumi Cloud's key opens no copy of the state. Run `ranchstack up --force`, without --refresh, first."
)


@contextmanager
def usable_state(
    backend: Backend,
    engine: Engine,
    stack: StackId,
    resources: State,
    *,
    in_copy: bool,
    refresh: bool,
    also: Callable[[State], None] | None = None,
) -> Iterator[dict[str, str] | None]:
    """Give the variables for a run on a state whose tokens work, or None if the stored state will do.

    `resources` are those of `stack`, with their secrets. With `in_copy` the stored state is not written, and a refresh
    creates no token that would then be lost. `also` is a further edit of such a copy. Raises `EngineError`.
    """
    with ExitStack() as afterwards:
        dead, token = _dead_and_substitute(backend, engine, stack, resources, afterwards, refresh=refresh)

        def edit(state: State) -> None:
            _lend(state, dead, token)
            if in_copy:
                stored_tokens.stop_generating(state)
            if also:
                also(state)

        if in_copy and (dead or (refresh and stored_tokens.generating(resources))):
            if backend.uses_cloud_key:
                raise EngineError(_NO_COPY)
            yield afterwards.enter_context(edited_copy(backend, stack, edit, refresh=refresh))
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


def _log_out(rancher: RancherCredentials, token: str) -> None:
    with suppress(EngineError):  # the session then expires by itself
        rancher.probe("tokens", "log_out", token=token)
