"""What a destroy removes, and whether it did. The state decides, because a cancelled engine can exit with 0."""

from collections.abc import Collection, Iterator

from ranchstack.program.stacks import StackId

from .offline import removal_steps
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import EngineError
from .pulumi_cli.state import Resource, State, StoredState, name_of
from .report import LayerReport, Result

_MOST_NAMED = 5


def planned_destruction(stack: StackId, state: State, *, keeping: Collection[str] = ()) -> LayerReport:
    """Return the preview of a destroy that keeps the URNs of `keeping`, and their dependencies.

    The steps are in the order of deletion. The engine's own preview would ask no provider either, and it would lock
    the stack and stop at the first protected resource.
    """
    kept = with_dependencies(state, keeping)
    steps = removal_steps([resource for resource in state if resource["urn"] not in kept])
    return LayerReport(stack, Result.SUCCEEDED if steps else Result.UNCHANGED, steps)


def require_destroyed(backend: Backend, stack: StackId, *, keeping_protected: bool) -> None:
    """Raise `EngineError` if the state has anything that the destroy was not meant to keep."""
    state = StoredState.of(backend.export(stack)["deployment"])
    protected = [resource["urn"] for resource in state.resources if resource.get("protect")]
    kept = with_dependencies(state.resources, protected if keeping_protected else ())
    if left := [resource for resource in reversed(state.resources) if resource["urn"] not in kept]:
        raise EngineError(
            f"Pulumi reported no error, but the state still has {len(left)} resources ({_names(left)}). "
            "It was probably cancelled. Run the command again."
        )
    if state.pending:
        raise EngineError(
            f"A killed run left {_names([one.resource for one in state.pending])} half done, so it may still exist. "
            f"Run `ranchstack recover {stack.environment}`, then this command again."
        )


def with_dependencies(state: State, urns: Collection[str]) -> set[str]:
    """Return what `--exclude-protected` keeps for `urns`. A state lists each resource after its dependencies."""
    kept = set(urns)
    for resource in reversed(state):
        if resource["urn"] in kept:
            kept.update(_dependencies(resource))
    return kept


def _dependencies(resource: Resource) -> Iterator[str]:
    provider = resource.get("provider", "").rpartition("::")[0]
    yield from filter(None, [resource.get("parent"), resource.get("deletedWith"), provider])
    for urns in (resource.get("dependencies"), *(resource.get("propertyDependencies") or {}).values()):
        yield from urns or ()


def _names(resources: list[Resource]) -> str:
    names = ", ".join(map(name_of, resources[:_MOST_NAMED]))
    return f"{names} and more" if len(resources) > _MOST_NAMED else names
