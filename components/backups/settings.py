import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..settings import AwsRegion, Settings, default_tag, shaped

BucketName = Annotated[
    str,
    shaped(
        r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]",
        "a bucket name of 3 to 63 lower-case letters, digits and hyphens. Dots would break TLS to the bucket",
    ),
]
Endpoint = Annotated[
    str,
    shaped(
        r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?",
        "a host that serves HTTPS. Give one such as s3.example.com:9000, with no path",
        lambda text: text.lower().removeprefix("https://").rstrip("/"),
    ),
]
Folder = Annotated[str, shaped(r"\w[\w.-]*(/\w[\w.-]*)*", "a folder such as etcd/prod", lambda text: text.strip("/"))]
VaultId = Annotated[
    str,
    shaped(
        r"/subscriptions/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/resourceGroups/[\w.()-]+"
        r"/providers/Microsoft\.KeyVault/vaults/[A-Za-z][A-Za-z0-9-]{1,22}[A-Za-z0-9]",
        "a vault's resource id. `az keyvault show --name NAME --query id` prints it",
    ),
]


class ParameterStoreSettings(Settings):
    """Server tokens in AWS Systems Manager's Parameter Store."""

    kind: Literal["parameterStore"] = "parameterStore"
    region: AwsRegion = Field(description="AWS region of the parameters.")


class KeyVaultSettings(Settings):
    """Server tokens in an Azure key vault that you have."""

    kind: Literal["keyVault"] = "keyVault"
    vault_id: VaultId = Field(description="Its resource id.")

    @property
    def subscription_id(self) -> str:
        return self.vault_id.split("/")[2]

    @property
    def name(self) -> str:
        return self.vault_id.rpartition("/")[2].lower()


class NoTokenStore(Settings):
    """Server tokens only in the secret output `serverTokens`, which destroy removes."""

    kind: Literal["none"] = "none"


TokenStoreSettings = Annotated[ParameterStoreSettings | KeyVaultSettings | NoTokenStore, Field(discriminator="kind")]


class SnapshotSchedule(Settings):
    """How often etcd snapshots are taken and how many stay."""

    interval_hours: int = Field(default=6, description="Hours between snapshots. Must divide a day.")
    retention: int = Field(
        default=21, ge=1, description="Rounds of snapshots to keep. Each etcd node adds one a round."
    )

    @field_validator("interval_hours")
    @classmethod
    def _divides_a_day(cls, hours: int) -> int:
        if hours < 1 or 24 % hours:
            raise ValueError(f"cron cannot repeat evenly every {hours} hours. Use 1, 2, 3, 4, 6, 8, 12 or 24.")
        return hours

    @property
    def cron(self) -> str:
        return "0 0 * * *" if self.interval_hours == 24 else f"0 */{self.interval_hours} * * *"


class _BucketSettings(SnapshotSchedule):
    token_store: TokenStoreSettings | None = Field(
        default=None,
        description="Where server tokens are kept. By default Parameter Store, in the region of a managed bucket "
        "or of an RKE2 management cluster.",
    )


class ManagedBucketSettings(_BucketSettings):
    """A bucket on AWS that we make, with a key for each cluster."""

    kind: Literal["managed"] = "managed"
    region: AwsRegion = Field(description="AWS region of the bucket.")
    bucket: BucketName | None = Field(
        default=None, description="Name of the bucket to make. By default from the project, environment and account."
    )
    old_version_days: int = Field(default=30, ge=1, description="Days for which a pruned snapshot can be recovered.")


class ExistingBucketSettings(_BucketSettings):
    """An S3-compatible bucket that you have, reached with the secrets `backupAccessKey` and `backupSecretKey`."""

    kind: Literal["existing"] = "existing"
    bucket: BucketName = Field(description="Its name.")
    endpoint: Endpoint | None = Field(default=None, description="Its service's host. By default AWS's for `region`.")
    region: Annotated[str, shaped(r"[\w-]+", "a region's name")] = Field(
        default="us-east-1", description="The region for which requests are signed."
    )
    folder: Folder | None = Field(
        default=None, description="Holds a folder for each cluster. By default from the project and environment."
    )
    ca_file: str | None = Field(default=None, description="PEM file with the endpoint's CA, unless publicly trusted.")
    verify: bool = Field(default=True, description="Whether `up` tries the key, with an object that it deletes again.")

    @model_validator(mode="after")
    def _has_an_endpoint(self) -> Self:
        if not self.endpoint and not re.fullmatch(r"[a-z]{2,4}(-[a-z]+)+-\d", self.region):
            raise ValueError(f"{self.region} is not a region of AWS. Set endpoint to the host of your service.")
        if self.endpoint and self.endpoint.startswith(f"{self.bucket}.s3."):
            raise ValueError("endpoint starts with the bucket's name, which clients add themselves. Leave it out.")
        return self


BackupSettings = Annotated[
    ManagedBucketSettings | ExistingBucketSettings, Field(discriminator="kind"), default_tag("kind", "managed")
]
