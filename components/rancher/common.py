"""Defines the settings that an installed and an existing Rancher share."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ..auth.settings import Auth
from ..effects import GONE, REMOVED, ROUTINE, deletes_retained, routine
from ..global_settings.rules import SettingName, SettingValue
from ..roles.settings import REBINDS, GlobalBindings, Roles
from ..settings import Settings

AUTH_CONSENT = "rancher.auth"


class CommonRancherSettings(Settings):
    """Who may sign in to Rancher, what they may do there, and Rancher's own settings."""

    auth: Annotated[
        Auth | None,
        deletes_retained(
            "disables the identity provider, and Rancher then deletes its users with their tokens and bindings",
            GONE,
            name=AUTH_CONSENT,
            resources=("rancher.auth.*",),
        ),
    ] = Field(default=None, description="The identity provider with which people sign in.")
    global_bindings: Annotated[GlobalBindings, replace(REBINDS, when=REMOVED)] = Field(
        default_factory=dict, description="Bindings of global roles, by name."
    )
    roles: Annotated[Roles, routine("deletes the role, also for those who were given it by hand", REMOVED)] = Field(
        default_factory=dict, description="Custom roles, by name."
    )
    settings: Annotated[dict[SettingName, SettingValue], ROUTINE] = Field(
        default_factory=dict, description="Values of Rancher's own settings, such as `ui-pl`."
    )

    @property
    def globally_bound(self) -> list[str]:
        """The principals in global bindings who may come through the provider. A `username` logs in locally."""
        bound = self.global_bindings.values()
        return [one.group or f"local://{one.user_id}" for one in bound if not one.username]
