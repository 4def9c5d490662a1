"""Defines the settings of an existing Rancher."""

from typing import Annotated

from pydantic import Field

from ..effects import ROUTINE, needs_consent
from ..settings import Seconds, shaped
from .common import CommonRancherSettings

RancherUrl = Annotated[
    str,
    shaped(
        r"https://[a-z0-9.-]+(:\d+)?",
        "Rancher's address. Give one such as https://rancher.example.com",
        lambda url: url.lower().rstrip("/").removesuffix("/v3"),
    ),
]


class ExistingRancherSettings(CommonRancherSettings):
    """An existing Rancher, accessed with the secret `rancherToken`."""

    url: Annotated[
        RancherUrl,
        needs_consent("looks for every cluster at that address, and recreates those that it does not find"),
    ] = Field(description="Rancher's address, such as https://rancher.example.com.")
    ca_file: Annotated[str | None, ROUTINE] = Field(
        default=None, description="A PEM file with Rancher's CA. A publicly trusted certificate needs none."
    )
    ready_timeout_seconds: Annotated[Seconds, ROUTINE] = Field(
        default=60, description="How long `up` waits for Rancher to answer."
    )
