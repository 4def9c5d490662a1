"""Guards the step from the versions that run to those that are wanted."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ranchstack.components.errors import Problem
from ranchstack.components.settings import release_of

from ..config.settings import EnvironmentSettings
from ..layers import LAYERS
from ..request import how_to_allow
from ..stacks import StackId
from .etcd import FIRST_SAFE, needs_patch_first
from .rollback import needs_cleanup
from .sets import owner_of, part_of, setting_of, wanted
from .table import Minor, conflicts, dotted, minor_of


def steps(
    settings: EnvironmentSettings,
    stack: StackId,
    running: Mapping[str, str],
    consent: Collection[str],
    reported: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[Problem]:
    """Find downgrades, skipped minors and an unsafe move to etcd 3.6.

    `running` has the newest version of each key. An unfinished upgrade leaves older ones, which `reported` lists,
    oldest first. An upgrade must be safe from the oldest.
    """
    for key, version in _ours(settings, stack).items():
        if key not in running:
            continue
        setting, before = setting_of(key, settings), running[key]
        live = (reported or {}).get(key) or [before]
        oldest = min(before, live[0], key=release_of)
        # Cut to one length, because AKS takes a minor alone.
        now, then = zip(*zip(release_of(version), release_of(before), strict=False), strict=True)
        if key == "rancher" and key in (reported or {}) and needs_cleanup(live[-1], version):
            fix = "`ranchstack backup restore` prints the steps, which remove Rancher and restore an older backup."
            harm = f"cannot go back to {version} in place, even with consent"
            yield Problem(setting, f"Rancher {live[-1]} is installed, and {harm}. {fix}")
        elif now < then and f"rollback:{key}" not in consent:
            fix = f"Restore a backup from that version first, then {how_to_allow(f'rollback:{key}')}."
            yield Problem(setting, f"{key} runs {before}, and {version} would be a downgrade. {fix}")
        elif between := hops(oldest, version):
            path = " -> ".join([oldest, *(f"{dotted(minor)}.x" for minor in between), version])
            fix = f"Run `up` for each hop, at its last patch: {path}."
            yield Problem(setting, f"{key} runs {oldest}, and {version} would skip a minor. {fix}")
        # Once a server has moved, finishing is the only way on.
        elif needs_patch_first(oldest, version) and minor_of(live[-1]) < minor_of(version):
            harm = "moves to etcd 3.6, where removed members can come back and cost the quorum"
            fix = f"First run `up` with {FIRST_SAFE} or a later patch of {dotted(minor_of(oldest))}."
            yield Problem(setting, f"{key} runs {oldest}, and {version} {harm}. {fix}")


def hops(before: str, after: str) -> list[Minor]:
    """Return the minor versions between two versions."""
    (major, first), (later_major, last) = minor_of(before), minor_of(after)
    return [(major, minor) for minor in range(first + 1, last)] if major == later_major else []


def intermediate_conflicts(
    settings: EnvironmentSettings, stack: StackId, running: Mapping[str, str], *, upstream_goes_first: bool
) -> Iterator[Problem]:
    goal = wanted(settings)
    for key, other, reason in conflicts_during_run(settings, stack, running, upstream_goes_first=upstream_goes_first):
        first = f"set {setting_of(other, settings)} to {goal[other]}"
        held = f" with this still at {running[key]}" if key in running else ""
        fix = f"Take two steps: {first}{held} and run `up`; then set this to {goal[key]}."
        yield Problem(setting_of(key, settings), f"{reason}. {fix}")


def conflicts_during_run(
    settings: EnvironmentSettings, stack: StackId, running: Mapping[str, str], *, upstream_goes_first: bool
) -> Iterator[tuple[str, str, str]]:
    """Find versions that conflict only during the run, because layers are upgraded one after another.

    Yield the key that moves, the key that would still be behind, and the reason.
    """
    goal, order = wanted(settings), list(LAYERS)
    for key, version in _ours(settings, stack).items():
        if running.get(key) == version:
            continue
        turn = order.index(part_of(key).layer)
        earlier = [other for other in goal if order.index(part_of(other).layer) < turn and upstream_goes_first]
        meanwhile = {other: running[other] for other in goal if other in running and other not in earlier}
        for other, before in meanwhile.items():
            if part_of(other).layer == part_of(key).layer or before == goal[other]:
                continue
            for conflict in conflicts({key: version, other: before}):
                yield key, other, f"{other} would still run {before}: {conflict.reason}"


def _ours(settings: EnvironmentSettings, stack: StackId) -> dict[str, str]:
    return {
        key: version
        for key, version in wanted(settings).items()
        if stack.holds(part_of(key)) and owner_of(key).is_managed(key, settings)
    }
