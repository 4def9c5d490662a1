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

# The provider restores a default by writing empty text, which Rancher refuses for these.
NEVER_EMPTY = ("auth-user-info-max-age-seconds", "crt-default-grace-period-minutes", "crt-default-ttl-minutes")
# Rancher checks each of these against the other's current value.
_CHECKED_AGAINST = {"auth-user-session-idle-ttl-minutes": "auth-user-session-ttl-minutes"}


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
        values, created = self._args.values, dict[str, rancher2.Setting]()
        await require_writable(self._args)
        child = child_options(self, self._logical, self._args.rancher)
        for name in sorted(values, key=_CHECKED_AGAINST.__contains__):
            first = created.get(_CHECKED_AGAINST.get(name, ""))
            options = ResourceOptions(depends_on=first, retain_on_delete=name in NEVER_EMPTY)
            created[name] = rancher2.Setting(
                f"{self._logical}.{name}", name=name, value=values[name], opts=child.merge(options)
            )
        if not pulumi.runtime.is_dry_run():
            await resolved("", *created.values())


async def require_writable(args: GlobalSettingsArgs) -> None:
    """Raise `Refused` for a setting that is read-only, or unknown. The provider would create an unknown one."""

    async def problems(api: RancherApi) -> list[Problem]:
        known, found = {one["id"]: one for one in await api.find("settings")}, []
        for name in args.values:
            if name not in known:
                hint = name_hint(name, list(known), listing=False)
                found.append(Problem(f"rancher.settings.{name}", f"Rancher has no such setting. {hint}"))
            elif known[name].get("source") == "env":
                reason = "Rancher takes it from a variable of its pods, which makes it read-only. Remove it."
                found.append(Problem(f"rancher.settings.{name}", reason))
        return found

    if args.values and (found := await ask(args.rancher, "Rancher lists its settings", problems, None)):
        raise Refused(found)


async def restore_defaults(rancher: RancherAccess, names: Collection[str]) -> None:
    """Restore the defaults of settings in `NEVER_EMPTY`. A preview changes nothing."""

    async def restore(api: RancherApi) -> None:
        for path in (f"/v3/settings/{name}" for name in names):
            await api.send("PUT", path, {"value": (await api.get(path))["default"]})

    if names and not pulumi.runtime.is_dry_run():
        await ask(rancher, "Rancher restores its defaults", restore, None)
