"""Providers pinned to the environment's accounts. Credentials stay in the environment, and out of the state."""

from pulumi import ResourceOptions

from ..layers import Part
from ..settings import EnvironmentSettings


def on_aws(settings: EnvironmentSettings, part: Part, region: str, *, retry_mode: str | None = None) -> ResourceOptions:
    import pulumi_aws as aws

    account = settings.aws
    provider = aws.Provider(
        f"{part}.aws",
        region=region,
        allowed_account_ids=[account.account_id] if account.account_id else None,
        assume_roles=[{"role_arn": account.assume_role_arn}] if account.assume_role_arn else None,
        retry_mode=retry_mode,
    )
    return ResourceOptions(providers=[provider])


def on_azure(settings: EnvironmentSettings, part: Part) -> ResourceOptions:
    import pulumi_azure as azure

    account = settings.azure
    provider = azure.Provider(
        f"{part}.azure", features={}, subscription_id=account.subscription_id, tenant_id=account.tenant_id
    )
    return ResourceOptions(providers=[provider])


def in_vault(settings: EnvironmentSettings, part: Part, subscription_id: str) -> ResourceOptions:
    """In the vault's own subscription, where the right to read the vault may be the only one."""
    import pulumi_azure as azure

    provider = azure.Provider(
        f"{part}.azure",
        features={},
        subscription_id=subscription_id,
        tenant_id=settings.azure.tenant_id,
        resource_provider_registrations="none",
    )
    return ResourceOptions(providers=[provider])
