from typing import Annotated

from pydantic import Field

from ..effects import ROUTINE, needs_consent
from ..settings import Seconds, Settings, shaped

RancherUrl = Annotated[
    str,
    shaped(
        r"https://[a-z0-9.-]+(:\d+)?",
        "Rancher's address. Give one such as https://rancher.example.com",
        lambda url: url.lower().rstrip("/").removesuffix("/v3"),
    ),
]


class ExistingRancherSettings(Settings):
    """A Rancher that you have already, reached with the secret `rancherToken`."""

    url: Annotated[
        RancherUrl,
        needs_consent("looks for every cluster at that address, and creates anew those that it does not find"),
    ] = Field(description="Its address.")
    ca_file: Annotated[str | None, ROUTINE] = Field(
        default=None, description="PEM file with its CA, unless that is publicly trusted."
    )
    ready_timeout_seconds: Annotated[Seconds, ROUTINE] = Field(
        default=60, description="How long it may take to answer."
    )
