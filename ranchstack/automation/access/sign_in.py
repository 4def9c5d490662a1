"""Who may sign in: the enabled providers, their access modes, and the principals that they allow."""

from collections.abc import Iterator

from ranchstack.components.auth.settings import AuthSettings
from ranchstack.components.rancher.common import CommonRancherSettings

from .declared import subject_id_of
from .live import Live
from .report import UNMANAGED, AccessGrant, Source, Subject

_LOCAL = "local"
_NARROWEST_FIRST = ("required", "restricted", "unrestricted")


def sign_in_grants(rancher: CommonRancherSettings, live: Live) -> Iterator[AccessGrant]:
    for name, provider in live.providers.items():
        if not provider.get("enabled"):
            continue
        subject = Subject("provider", name)
        if name == _LOCAL:  # it has no access mode, and admits every enabled user who has a password
            source = Source("rancher", "local users sign in with a password")
            yield AccessGrant(scope="sign-in", provider=name, subject=subject, role="password", source=source)
            continue
        auth = rancher.auth if rancher.auth and rancher.auth.provider == name else None
        mode = provider.get("accessMode") or "unrestricted"
        yield AccessGrant(scope="sign-in", provider=name, subject=subject, role=mode, source=_mode_source(auth, mode))
        allowed = _allowed(rancher, auth, live) if auth else {}
        for principal in dict.fromkeys(provider.get("allowedPrincipalIds", [])):
            source = Source("setting", allowed[principal]) if principal in allowed else UNMANAGED
            subject = live.principal(principal)
            yield AccessGrant(scope="sign-in", provider=name, subject=subject, role="allowed", source=source)


def _mode_source(auth: AuthSettings | None, mode: str) -> Source:
    if auth is None:
        return UNMANAGED
    if mode not in _NARROWEST_FIRST[: _NARROWEST_FIRST.index(auth.access_mode) + 1]:
        return Source("unmanaged", f"rancher.auth.accessMode is {auth.access_mode}")
    return Source("setting", "rancher.auth")


def _allowed(rancher: CommonRancherSettings, auth: AuthSettings, live: Live) -> dict[str, str]:
    """Return the path of the setting that allows each principal."""
    bound = {
        subject_id if binding.group else f"{_LOCAL}://{subject_id}": f"rancher.globalBindings.{key}"
        for key, binding in rancher.global_bindings.items()
        if (subject_id := subject_id_of(binding, live))
    }
    return bound | dict.fromkeys(auth.allowed, "rancher.auth.allowed")
