"""Verifies that an existing Rancher matches the settings."""

import re

from ..errors import Refused
from ..settings import release_of
from .api import RancherApi, TokenRefused
from .tokens import EXT_PREFIX

# Before it, `/v3/tokens` cannot look up a caller with such a key, and the provider creates tokens nowhere else.
_FIRST_FOR_EXT_KEYS = (2, 15)


def checked_token(text: str, version: str | None) -> str:
    """Raise `ValueError` for a token that cannot work with a Rancher of `version`, as far as its shape shows."""
    token = text.strip()
    # An HTTP library that refuses a header quotes it, so this comes before any request.
    if ":" not in token or not token.isascii() or not token.isprintable():
        raise ValueError("is not a bearer token. Give it whole, as token-xxxxx:secret.")
    if token.startswith(EXT_PREFIX) and version and release_of(version)[:2] < _FIRST_FOR_EXT_KEYS:
        raise ValueError(
            f"is a key of the newer kind ({EXT_PREFIX}token-…), with which Rancher creates no kubeconfig tokens before "
            "2.15. Create a key with no scope under Account & API Keys in Rancher's UI, and set the secret to its "
            "bearer token, token-xxxxx:secret."
        )
    return token


async def require_version(api: RancherApi, version: str) -> None:
    """Raise `NotReady` while Rancher does not answer, and `Refused` for a bad token or another minor version."""
    try:
        running = str((await api.get("/v3/settings/server-version")).get("value"))
    except TokenRefused:
        raise Refused.because(
            "rancherToken",
            f"Rancher at {api.host} refuses it, perhaps because it has expired or its user is disabled. "
            "Create an API key with no scope, and set the secret to its bearer token, token-xxxxx:secret.",
        ) from None
    minor = re.match(r"v?(\d+)\.(\d+)", running)
    if not minor or tuple(map(int, minor.groups())) != release_of(version)[:2]:
        raise Refused.because(
            "versions.rancher",
            f"is {version}, but Rancher at {api.host} runs {running}. Set it to that: "
            "it decides what clusters may ask for, and ranchstack does not upgrade an existing Rancher.",
        )
