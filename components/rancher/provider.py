"""Creates providers for Rancher's API."""

import pulumi_rancher2 as rancher2
from pulumi import ComponentResource, Input, ResourceOptions

from ..access import RancherAccess


def rancher_provider(
    name: str, *, url: Input[str], ca: Input[str], token: Input[str] | None, opts: ResourceOptions | None = None
) -> rancher2.Provider:
    """Create a provider, which without a token can only bootstrap.

    Any input left unset would come from a RANCHER_* variable.
    """
    return rancher2.Provider(
        name, api_url=url, ca_certs=ca, token_key=token, bootstrap=token is None, insecure=False, opts=opts
    )


def child_options(component: ComponentResource, name: str, access: RancherAccess) -> ResourceOptions:
    """Return the options for rancher2 children.

    They use the provider that `component` was given, or else a new one for `access`.
    """
    provider = component.get_provider("rancher2:index/clusterV2:ClusterV2") or rancher_provider(
        f"{name}.rancher2",
        url=access.url,
        ca=access.ca_certificate,
        token=access.token,
        opts=ResourceOptions(parent=component),
    )
    return ResourceOptions(parent=component, provider=provider)
