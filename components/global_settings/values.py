"""Sets Rancher's settings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pulumi
import pulumi_rancher2 as rancher2
from pulumi import ComponentResource, ResourceOptions

from ..access import RancherAccess
from ..errors import Problem, Refused
from ..outputs import resolved
from ..rancher.api import RancherApi
from ..rancher.asking import ask
from ..rancher.provider import child_options
from ..settings import name_hint
from . import rules

# The provider restores a default by writing empty text, which Rancher refuses for these. They are restored in order.
NEVER_EMPTY = ("auth-user-info-max-age-seconds", "crt-default-ttl-minutes", "crt-default-grace-period-minutes")


@dataclass(frozen=True, kw_only=True)
class GlobalSettingsArgs:
    rancher: RancherAccess
    values: Mapping[str, str]


class GlobalSettings(ComponentResource):
    """Values of Rancher's own settings. `apply()` checks them against Rancher, and returns once they are in effect."""

    def __init__(self, name: str, args: GlobalSettingsArgs, opts: ResourceOptions | None = None) -> None:
        if problems := list(rules.problems(args.values)):
            raise Refused(problems)
        super().__init__("ranchstack:index:GlobalSettings", name, None, opts)
        self._logical, self._args = name, args

    async def apply(self) -> None:
        values = self._args.values
        second = written_second(values, await _current_values(self._args))
        child = child_options(self, self._logical, self._args.rancher)
        for names in (values.keys() - second, values.keys() & second):
            created = [
                rancher2.Setting(
                    f"{self._logical}.{name}",
                    name=name,
                    value=values[name],
                    opts=child.merge(ResourceOptions(retain_on_delete=name in NEVER_EMPTY)),
                )
                for name in sorted(names)
            ]
            if not pulumi.runtime.is_dry_run():
                await resolved("", *created)


def written_second(values: Mapping[str, str], current: Mapping[str, str]) -> set[str]:
    """Return one setting of each pair, such that Rancher accepts the other beside its `current` value."""
    return {
        pair.longer if int(values[pair.longer]) <= float(current.get(pair.shorter) or 0) else pair.shorter
        for pair in rules.PAIRS
        if pair.longer in values
    }


async def _current_values(args: GlobalSettingsArgs) -> dict[str, str]:
    """Raise `Refused` for a setting that is read-only, or unknown. The provider would create an unknown one."""
    listed = await ask(args.rancher, "Rancher lists its settings", lambda api: api.find("settings"), None)
    known, problems = {one["id"]: one for one in listed or ()}, []
    for name in args.values if known else ():
        if name not in known:
            hint = name_hint(name, list(known), listing=False)
            problems.append(Problem(f"rancher.settings.{name}", f"Rancher has no such setting. {hint}"))
        elif known[name].get("source") == "env":
            reason = "Rancher takes it from a variable of its pods, which makes it read-only. Remove it."
            problems.append(Problem(f"rancher.settings.{name}", reason))
    if problems:
        raise Refused(problems)
    return {name: one.get("value") or "" for name, one in known.items()}


async def restore_defaults(rancher: RancherAccess, names: Collection[str]) -> None:
    """Restore the defaults of settings in `NEVER_EMPTY`. A preview changes nothing."""

    async def restore(api: RancherApi) -> None:
        for path in (f"/v3/settings/{name}" for name in names):
            await api.send("PUT", path, {"value": (await api.get(path))["default"]})

    if names and not pulumi.runtime.is_dry_run():
        await ask(rancher, "Rancher restores its defaults", restore, None)
