"""Providers pinned to the environment's accounts. Credentials stay in the environment, and out of the state.

Nested arguments are given as classes: the SDKs send a provider's dicts without translating their keys.
"""

from pulumi import ResourceOptions

from ranchstack.components.cluster.aks.settings import AksSettings

from ..layers import Part
from ..settings import EnvironmentSettings

# The provider compares these with Azure's list to the letter, and passes over one that it does not find.
_FOR_AKS = ["Microsoft.Compute", "Microsoft.ContainerService", "Microsoft.ManagedIdentity", "Microsoft.Network"]
_FOR_LOGS = ["microsoft.insights", "Microsoft.OperationalInsights", "Microsoft.OperationsManagement"]


def on_aws(settings: EnvironmentSettings, part: Part, region: str, *, retry_mode: str | None = None) -> ResourceOptions:
    import pulumi_aws as aws

    account = settings.aws
    provider = aws.Provider(
        f"{part}.aws",
        region=region,
        allowed_account_ids=[account.account_id] if account.account_id else None,
        assume_roles=[aws.ProviderAssumeRoleArgs(role_arn=account.assume_role_arn)]
        if account.assume_role_arn
        else None,
        retry_mode=retry_mode,
    )
    return ResourceOptions(providers=[provider])


def for_aks(settings: EnvironmentSettings, part: Part, aks: AksSettings) -> ResourceOptions:
    import pulumi_azure as azure

    # Azure's monitoring puts resources of its own in the cluster's group, and they would stop destroy.
    groups = azure.ProviderFeaturesResourceGroupArgs(prevent_deletion_if_contains_resources=False)
    provider = azure.Provider(
        f"{part}.azure",
        features=azure.ProviderFeaturesArgs(
            resource_group=groups if settings.disposable and aks.log_analytics else None
        ),
        subscription_id=settings.azure.subscription_id,
        tenant_id=settings.azure.tenant_id,
        # By default the provider registers dozens in the subscription, even for a preview.
        resource_provider_registrations="none",
        resource_providers_to_registers=_FOR_AKS + (_FOR_LOGS if aks.log_analytics else []),
        # Left out, it is read from ARM_SKIP_PROVIDER_REGISTRATION, and the provider refuses true beside "none".
        skip_provider_registration=False,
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
        skip_provider_registration=False,
    )
    return ResourceOptions(providers=[provider])
