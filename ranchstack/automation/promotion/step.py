"""Works out how far one environment's versions can safely move towards those of another in one upgrade."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ranchstack.components.rancher.backup import releases
from ranchstack.components.settings import release_of
from ranchstack.program.config.settings import EnvironmentSettings, Versions
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import StackId
from ranchstack.program.versions.etcd import needs_patch_first
from ranchstack.program.versions.guards import conflicts_during_run, hops
from ranchstack.program.versions.sets import setting_of, wanted
from ranchstack.program.versions.table import Minor, conflicts, dotted, minor_of

from .gate import OVERRIDE
from .history import History, equivalent, has_run

BACKUP_CHART = "rancherBackup"

# The newest known public patches, for an intermediate minor version that the source never ran.
_RANCHER_PATCHES = {9: 3, 10: 3, 11: 3, 12: 3, 13: 3, 14: 3}
_FLUX_PATCHES = {16: 4, 17: 2, 18: 3}
_RKE2_RELEASES = {33: "1.33.13+rke2r2", 34: "1.34.10+rke2r1", 35: "1.35.7+rke2r1", 36: "1.36.3+rke2r1"}


@dataclass
class Step:
    versions: dict[str, str]
    """What to write under `versions`."""
    notes: list[str] = field(default_factory=list)


def safe_step(name: str, settings: EnvironmentSettings, running: Mapping[str, str], source: History) -> Step:
    """Return the longest safe step from `running`, which has every version that the environment `name` uses."""
    step = Step(dict(running))
    for key, now in running.items():
        if key == BACKUP_CHART:  # it follows Rancher
            continue
        ran = [version for tried in source.get(key, []) if (version := equivalent(key, tried, now, source))]
        if not ran or equivalent(key, source[key][-1], now, source) is None:
            step.notes.append(f"{key} stays at {now}: the source runs no equivalent version.")
        elif (order := _compare(ran[-1], now)) < 0:
            step.notes.append(f"{key} stays at {now}: {ran[-1]} would be a downgrade.")
        elif order > 0 or release_of(ran[-1]) == release_of(now):
            step.versions[key] = _first_hop(key, now, ran, source, step.notes)
    if BACKUP_CHART in running and not _backup_chart(step.versions["rancher"], running[BACKUP_CHART], source):
        fix = f"Set it and a {releases.chart_major(step.versions['rancher'])}.x {BACKUP_CHART} by hand."
        step.notes.append(
            f"rancher stays at {running['rancher']}: no backup chart is known for {step.versions['rancher']}. {fix}"
        )
        step.versions["rancher"] = running["rancher"]
    while conflict := _first_conflict(name, settings, running, step.versions):
        key, reason = conflict
        step.notes.append(f"{key} stays at {running[key]} for now: {reason}. Promote again after `up`.")
        step.versions[key] = running[key]
    if (before := running.get(BACKUP_CHART)) and (chart := _backup_chart(step.versions["rancher"], before, source)):
        step.versions[BACKUP_CHART] = chart
        if chart != before and chart not in source.get(BACKUP_CHART, []):
            consent = "" if has_run(BACKUP_CHART, chart, source) else f", so `up` will need `--allow {OVERRIDE}`"
            step.notes.append(f"{BACKUP_CHART} follows Rancher to {chart}, which has not run in the source{consent}.")
    return step


def _backup_chart(rancher: str, now: str, source: History) -> str | None:
    """Return the backup chart for a Rancher version. The source has run none if it takes no backups."""
    compatible = [chart for chart in [now, *source.get(BACKUP_CHART, [])] if releases.is_for(chart, rancher)]
    if not compatible:
        return releases.known_release(rancher)
    return now if now in compatible and _compare(compatible[-1], now) < 0 else compatible[-1]


def _compare(version: str, other: str) -> int:
    """Compare only the numbers that both have, because an AKS version may have no patch number."""
    pairs = zip(release_of(version), release_of(other), strict=False)
    return next((first - second for first, second in pairs if first != second), 0)


def _first_hop(key: str, now: str, ran: list[str], source: History, notes: list[str]) -> str:
    """Return the next version on the way to the source's. A guarded version moves one minor version at a time."""
    is_guarded = any(key in layer.versions.guarded for layer in LAYERS.values())
    between = hops(now, ran[-1]) if is_guarded else []
    reason = "so that no minor version is skipped"
    if needs_patch_first(now, ran[-1]):
        between, reason = [minor_of(now), *between], "from which the move to etcd 3.6 is safe"
    if not between:
        return ran[-1]
    tried = [version for version in ran if minor_of(version) == between[0]]
    if between[0] == minor_of(now):
        tried = [version for version in tried if not needs_patch_first(version, ran[-1])]
    hop = tried[-1] if tried else _known_release(key, between[0], now)
    if hop is None:
        notes.append(f"{key} stays at {now}: set a release of {dotted(between[0])} by hand, on the way to {ran[-1]}.")
        return now
    following = " -> ".join([*(f"{dotted(minor)}.x" for minor in between[1:]), ran[-1]])
    notes.append(f"{key} goes only as far as {hop}, {reason}. Promote again after `up` for {following}.")
    if not has_run(key, hop, source):
        notes.append(f"{key} {hop} has not run in the source, so `up` will need `--allow {OVERRIDE}`.")
    return hop


def _known_release(key: str, minor: Minor, like: str) -> str | None:
    if "+rke2" in like:
        release = _RKE2_RELEASES.get(minor[1])
        return release and (f"v{release}" if like.startswith("v") else release)
    patch = {"rancher": _RANCHER_PATCHES, "flux": _FLUX_PATCHES}.get(key, {}).get(minor[1], 0)
    return dotted(minor) if key == "kubernetes" else f"{dotted(minor)}.{patch}"


def _first_conflict(
    name: str, settings: EnvironmentSettings, running: Mapping[str, str], versions: Mapping[str, str]
) -> tuple[str, str] | None:
    """Return a changed version that the guards would refuse, with the reason."""
    moving = {f"versions.{key}": key for key in versions if versions[key] != running[key]}
    before, after = _with_versions(settings, running), _with_versions(settings, versions)
    for conflict in conflicts(wanted(after)):
        for key in (conflict.cluster, conflict.product):
            if (setting := setting_of(key, after)) in moving:
                return moving[setting], conflict.reason
    for key, _, reason in conflicts_during_run(after, StackId(name), wanted(before), upstream_goes_first=True):
        if (setting := setting_of(key, after)) in moving:
            return moving[setting], reason
    return None


def _with_versions(settings: EnvironmentSettings, versions: Mapping[str, str]) -> EnvironmentSettings:
    written = settings.versions.model_dump(by_alias=True)
    return settings.model_copy(update={"versions": Versions.model_validate({**written, **versions})})
