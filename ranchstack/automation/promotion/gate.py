"""With `promoteFrom`, a version may change only after it has run in that environment."""

from collections.abc import Callable, Collection, Iterable

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.stacks import StackId
from ranchstack.program.versions.proven import used_versions

from .history import History, has_run

OVERRIDE = "unpromoted"


def require_promoted(
    settings: EnvironmentSettings,
    histories: Iterable[tuple[StackId, History]],
    history_of: Callable[[str], History],
    allow: Collection[str],
) -> None:
    """Raise `Refused` if a version changes to one that has not run in the source environment.

    `histories` are those of the stacks about to run. The first deployment of a version is not a change.
    """
    changes = {
        name: version
        for stack, history in histories
        for name, version in used_versions(settings, stack).items()
        if history.get(name, [version])[-1] != version
    }
    if not changes or settings.promote_from is None or OVERRIDE in allow:
        return
    source, history = settings.promote_from, history_of(settings.promote_from)
    fix = f"Deploy it there and run `promote`. In an emergency, add `--allow {OVERRIDE}`."
    if problems := [
        Problem(f"versions.{name}", f"{version} has not run in {source}. {fix}")
        for name, version in changes.items()
        if not has_run(name, version, history)
    ]:
        raise Refused(problems)
