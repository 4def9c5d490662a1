"""Whether a destroy did its work. The state decides, because a cancelled engine can exit with 0."""

from collections.abc import Iterator

from ranchstack.program.layers import StackId

from .backend import Backend
from .engine import EngineError
from .state import LeftState, Resource, State, name_of

_MOST_NAMED = 5


def require_destroyed(backend: Backend, stack: StackId, *, keeping_protected: bool) -> None:
    """Raise `EngineError` if the state holds anything that the destroy was not meant to keep."""
    state = LeftState.of(backend.export(stack)["deployment"])
    kept = _protected_and_needed(state.resources) if keeping_protected else set()
    if left := [resource for resource in reversed(state.resources) if resource["urn"] not in kept]:
        raise EngineError(
            f"Pulumi reported no error, but the state still holds {len(left)} resources ({_names(left)}). "
            "It was probably cancelled. Run the command again."
        )
    if state.pending:
        raise EngineError(
            f"A killed run left {_names([one.resource for one in state.pending])} half done, so it may still exist. "
            f"Run `ranchstack recover {stack.environment}`, then this command again."
        )


def _protected_and_needed(state: State) -> set[str]:
    """Return the URNs that `--exclude-protected` keeps. A state lists each resource after all that it needs."""
    kept: set[str] = set()
    for resource in reversed(state):
        if resource.get("protect") or resource["urn"] in kept:
            kept |= {resource["urn"], *_needs(resource)}
    return kept


def _needs(resource: Resource) -> Iterator[str]:
    provider = resource.get("provider", "").rpartition("::")[0]
    yield from filter(None, [resource.get("parent"), resource.get("deletedWith"), provider])
    for urns in (resource.get("dependencies"), *(resource.get("propertyDependencies") or {}).values()):
        yield from urns or ()


def _names(resources: list[Resource]) -> str:
    names = ", ".join(map(name_of, resources[:_MOST_NAMED]))
    return f"{names} and more" if len(resources) > _MOST_NAMED else names
