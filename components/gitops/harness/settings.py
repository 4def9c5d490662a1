from dataclasses import replace
from typing import Annotated

from pydantic import Field, field_validator

from ...effects import ADDED_OR_REMOVED, ROUTINE, restarts, routine
from ...settings import DnsLabel, Seconds, Settings, shaped

Image = Annotated[
    str, shaped(r"\S+(:\w[\w.-]*|@sha256:[0-9a-f]{64})", "an image with its tag, such as harness/delegate:26.02.88404")
]
# A CronJob's name has at most 52 characters, and the upgrader's is this one with a suffix.
DelegateName = Annotated[
    str, shaped(r"[a-z]([a-z0-9-]{0,37}[a-z0-9])?", "a name of at most 39 lower-case letters, digits and inner hyphens")
]


_RESOURCES = ("gitops.{cluster}.harness.*",)
_RESTARTS = restarts("restarts the delegate", covers=_RESOURCES)
_REBINDS = routine("changes what the delegate may do", covers=_RESOURCES)


class UpgraderSettings(Settings):
    """Harness's job that moves the delegate to new images."""

    image: Annotated[Image, ROUTINE] = Field(description="The upgrader's own image.")
    schedule: Annotated[str, shaped(r"(\S+ +){4}\S+|@[a-z]+", 'a cron schedule such as "0 * * * *"'), ROUTINE] = Field(
        default="0 * * * *", description="When it looks for a new image."
    )


class HarnessSettings(Settings):
    """A Harness delegate. Its token is the secret `harnessToken`."""

    account_id: Annotated[str, shaped(r"[\w-]+", "a Harness account id"), _RESTARTS] = Field(
        description="The Harness account."
    )
    image: Annotated[Image, _RESTARTS] = Field(
        description="The delegate's image. With an upgrader, only the first one."
    )
    role: Annotated[str, shaped(r"[^\s/%]+", "the name of a ClusterRole, such as edit"), _REBINDS] = Field(
        description="The ClusterRole that the delegate gets, such as view, edit or cluster-admin."
    )
    role_namespaces: Annotated[list[DnsLabel] | None, _REBINDS] = Field(
        default=None, min_length=1, description="Existing namespaces in which the role holds. By default, everywhere."
    )
    name: Annotated[DelegateName, _RESTARTS] = Field(
        default="kubernetes-delegate", description="Its name in Harness and in the cluster."
    )
    namespace: Annotated[DnsLabel, _RESTARTS] = Field(default="harness-delegate-ng", description="Where it runs.")
    manager_url: Annotated[
        str, shaped(r"https://[^\s/@]+(/\S*)?", "an https:// address", lambda url: url.rstrip("/")), _RESTARTS
    ] = Field(default="https://app.harness.io", description="The manager endpoint that your account's page shows.")
    tags: Annotated[list[Annotated[str, shaped(r"[^,]+", "a tag without commas")]], _RESTARTS] = Field(
        default_factory=list, description="By which pipelines select it."
    )
    replicas: Annotated[int, ROUTINE] = Field(default=1, ge=1, description="How many run.")
    cpu: Annotated[str, shaped(r"\d+(\.\d+)?m?", "an amount of CPU such as 500m"), _RESTARTS] = Field(
        default="500m", description="CPU requested for each."
    )
    memory: Annotated[str, shaped(r"\d+(\.\d+)?[MG]i?", "an amount of memory such as 2Gi"), _RESTARTS] = Field(
        default="2Gi", description="Memory requested for each, and its limit."
    )
    env: Annotated[dict[Annotated[str, shaped(r"[A-Za-z_]\w*", "a variable's name")], str], _RESTARTS] = Field(
        default_factory=dict, description="Further variables, such as INIT_SCRIPT or PROXY_HOST. None is secret."
    )
    upgrader: Annotated[UpgraderSettings | None, replace(_RESTARTS, when=ADDED_OR_REMOVED)] = Field(
        default=None, description="Set it to let Harness choose the image."
    )
    min_ready_seconds: Annotated[int, ROUTINE] = Field(
        default=120, ge=0, description="How long an old pod stays once a new one is Ready."
    )
    ready_timeout_seconds: Annotated[Seconds, ROUTINE] = Field(default=600, description="How long a rollout may take.")

    @field_validator("env")
    @classmethod
    def _no_token(cls, env: dict[str, str]) -> dict[str, str]:
        if "DELEGATE_TOKEN" in env:
            raise ValueError("DELEGATE_TOKEN would be stored in plain text. Set the secret harnessToken instead.")
        return env
