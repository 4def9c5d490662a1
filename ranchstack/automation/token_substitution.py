"""Getting past a Rancher token that has expired or was deleted.

Refreshes and deletions do not ask the program for credentials: they use those in the state. So where Rancher refuses
one, a token that works is substituted for it. A preview gets a copy of the state, because it must write nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from ranchstack.components.rancher.api import RancherApi
from ranchstack.probes import tokens
from ranchstack.program.stacks import StackId

from . import stored_tokens
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.markers import plaintext_secret
from .pulumi_cli.state import State
from .rancher_credentials import LockedOut, RancherCredentials
from .scratch import edited_copy
from .stored_tokens import StoredToken

_NO_COPY = (
    "A refresh of this state would fail on an expired Rancher token, or create one that nothing revokes, and "
    "Pulumi Cloud's key cannot decrypt a copy of the state. Run `ranchstack up --force`, without --refresh, first."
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
    """Yield the variables for a run on a state whose tokens work, or None if the stored state works as it is.

    `resources` are those of `stack`, with their secrets. With `in_copy` the stored state is not written, and a refresh
    creates no token that would then be lost. `also` is a further edit of such a copy. Raises `EngineError`.
    """
    with ExitStack() as afterwards:
        refused, token = _refused_and_substitute(backend, engine, stack, resources, afterwards, refresh=refresh)

        def edit(state: State) -> None:
            _substitute(state, refused, token)
            if in_copy:
                stored_tokens.stop_generating(state)
            if also:
                also(state)

        if in_copy and (refused or (refresh and stored_tokens.generating(resources))):
            if backend.uses_cloud_key:
                raise EngineError(_NO_COPY)
            yield afterwards.enter_context(edited_copy(backend, stack, edit, refresh=refresh))
        elif refused:
            with backend.editing(stack) as deployment:
                edit(deployment["resources"])
            yield {}
        else:
            yield None


@contextmanager
def substitute_kubeconfigs(
    backend: Backend, engine: Engine, stack: StackId, resources: State
) -> Iterator[dict[str, str]]:
    """Yield, for each kubeconfig in `resources` whose token Rancher refuses, one that works. No state is written."""
    with ExitStack() as afterwards:
        refused, token = _refused_and_substitute(backend, engine, stack, resources, afterwards, refresh=False)
        yield {one.text: one.text.replace(one.token, token) for one in refused if one.field == "kubeconfig"}


def _refused_and_substitute(
    backend: Backend, engine: Engine, stack: StackId, resources: State, afterwards: ExitStack, *, refresh: bool
) -> tuple[list[StoredToken], str]:
    """Ask Rancher itself, because providers report a refused token in many ways, and some not at all."""
    try:
        rancher = RancherCredentials.of(backend, stack, resources)
        stored = list(stored_tokens.provider_tokens(resources, rancher.url))
        stored += stored_tokens.bootstrap_tokens(resources) if refresh else []
        if not (rancher.url and stored):
            return [], ""
        held = list({tokens.HeldToken(one.token, one.cluster_id) for one in stored})
        found = rancher.signed_in(lambda login: engine.probe(tokens.substitution, login, held))
    except LockedOut:
        raise
    except EngineError:  # Rancher is down or gone, which the run itself reports if it matters
        return [], ""
    if not found.substitute:
        return [], ""
    if found.substitute.is_session:
        afterwards.callback(_log_out, engine, found.substitute.api)
    return [one for one in stored if one.token in found.refused], found.substitute.api.token


def _substitute(resources: State, refused: list[StoredToken], token: str) -> None:
    by_urn = {one.urn: one for one in refused}
    for resource in resources:
        if one := by_urn.get(resource["urn"]):
            for side in one.sides:
                resource.setdefault(side, {})[one.field] = plaintext_secret(one.text.replace(one.token, token))


def _log_out(engine: Engine, session: RancherApi) -> None:
    with suppress(EngineError):  # the session then expires by itself
        engine.probe(tokens.log_out, session)
