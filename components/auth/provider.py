"""Enables an identity provider in Rancher."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, assert_never

import pulumi_rancher2 as rancher2
from pulumi import ComponentResource, Input, Output, ResourceOptions

from ..access import RancherAccess
from ..errors import Refused
from ..rancher.provider import child_options
from .settings import Auth, EntraAuth, GithubAuth, OidcAuth

_ENTRA = "https://login.microsoftonline.com/"


@dataclass(frozen=True, kw_only=True)
class RancherAuthArgs:
    rancher: RancherAccess
    settings: Auth
    client_secret: Input[str] = field(repr=False)
    also_allowed: Sequence[str] = ()
    """Principals beside `settings.allowed`. Rancher does not let in the subjects of global bindings by itself."""

    @property
    def allowed(self) -> list[str]:
        return sorted({*self.settings.allowed, *self.also_allowed})


class RancherAuth(ComponentResource):
    """Rancher's identity provider. Destroy leaves it enabled, because Rancher deletes a disabled provider's users."""

    redirect_url: Output[str]
    """The address to register at the provider."""

    def __init__(self, name: str, args: RancherAuthArgs, opts: ResourceOptions | None = None) -> None:
        settings = args.settings
        if not (settings.allowed or args.also_allowed or settings.access_mode == "unrestricted"):
            raise Refused.because("settings.allowed", "names nobody. Add the administrators' group.")
        super().__init__("ranchstack:index:RancherAuth", name, None, opts)
        self.redirect_url = Output.concat(args.rancher.url, settings.redirect_path)
        logical, secret = f"{name}.{settings.kind}", Output.secret(args.client_secret)
        # The provider cannot empty the list. Only an unrestricted Rancher, which does not read it, has an empty one.
        own = ResourceOptions(retain_on_delete=True, ignore_changes=None if args.allowed else ["allowedPrincipalIds"])
        common: dict[str, Any] = {
            "enabled": True,
            "access_mode": settings.access_mode,
            "allowed_principal_ids": args.allowed,
            "opts": child_options(self, name, args.rancher).merge(own),
        }
        match settings:
            case EntraAuth():
                rancher2.AuthConfigAzureAd(
                    logical,
                    tenant_id=settings.tenant_id,
                    application_id=settings.application_id,
                    application_secret=secret,
                    endpoint=_ENTRA,
                    auth_endpoint=f"{_ENTRA}{settings.tenant_id}/oauth2/v2.0/authorize",
                    token_endpoint=f"{_ENTRA}{settings.tenant_id}/oauth2/v2.0/token",
                    graph_endpoint="https://graph.microsoft.com",
                    rancher_url=self.redirect_url,
                    **common,
                )
            case OidcAuth():
                rancher2.AuthConfigGenericOidc(
                    logical,
                    issuer=settings.issuer,
                    client_id=settings.client_id,
                    client_secret=secret,
                    scopes=" ".join(dict.fromkeys(["openid", *settings.scopes])),
                    groups_field=settings.groups_claim,
                    rancher_url=self.redirect_url,
                    **common,
                )
            case GithubAuth():
                rancher2.AuthConfigGithub(
                    logical, hostname=settings.hostname, client_id=settings.client_id, client_secret=secret, **common
                )
            case _:
                assert_never(settings)
        self.register_outputs({"redirectUrl": self.redirect_url})
