"""Configures a Rancher that answers, whether installed or existing: its settings, its sign-in and its roles."""

import pulumi
from pulumi import ResourceOptions

from ranchstack.components.access import CustomRole, RancherAccess
from ranchstack.components.global_settings import values
from ranchstack.components.outputs import resolved
from ranchstack.components.rancher.common import CommonRancherSettings
from ranchstack.components.roles.custom import RancherRoles, RancherRolesArgs, checked_users
from ranchstack.program.stacks import Part
from ranchstack.program.wiring import Wiring

from .consumers import shared_provider
from .outputs import RETAINED_SETTINGS, ROLE
from .role_removal import require_unbound
from .sign_in import SignIn


async def configure(wiring: Wiring, part: Part, settings: CommonRancherSettings, rancher: RancherAccess) -> None:
    def options() -> ResourceOptions:
        return ResourceOptions(providers=[shared_provider(wiring, part, rancher)])

    sign_in = SignIn(wiring, part, settings, rancher)
    own_settings = values.GlobalSettingsArgs(rancher=rancher, values=settings.settings)
    own_roles = RancherRolesArgs(
        rancher=rancher,
        name_prefix=wiring.environment.name_prefix,
        roles=settings.roles,
        global_bindings=settings.global_bindings,
    )
    # All refusals come before the first change.
    await sign_in.require_safe()
    await checked_users(own_roles)
    await require_unbound(rancher, settings, wiring.previous.values)
    if settings.settings:
        await values.GlobalSettings(f"{part}.settings", own_settings, options()).apply()
    await _restore_retained(wiring, settings, rancher)
    await sign_in.apply(options)
    if settings.roles or settings.global_bindings:
        roles = RancherRoles(f"{part}.roles", own_roles, options())
        await roles.apply()
        for name, role_id in roles.ids.items():
            if not pulumi.runtime.is_dry_run():
                await resolved(role_id)
            wiring.publish(ROLE, CustomRole(id=role_id), name)


async def _restore_retained(wiring: Wiring, settings: CommonRancherSettings, rancher: RancherAccess) -> None:
    before = RETAINED_SETTINGS.get(wiring.previous.values) or []
    await values.restore_defaults(rancher, [name for name in before if name not in settings.settings])
    if retained := [name for name in values.NEVER_EMPTY if name in settings.settings]:
        wiring.export(RETAINED_SETTINGS, retained)
