"""Provides the tls and random providers. A component creates its own unless given one, so defaults can stay off."""

import pulumi_random as random
import pulumi_tls as tls
from pulumi import ComponentResource, ResourceOptions


def tls_options(component: ComponentResource, name: str) -> ResourceOptions:
    provider = component.get_provider("tls:index/privateKey:PrivateKey") or tls.Provider(
        f"{name}.tls", opts=ResourceOptions(parent=component)
    )
    return ResourceOptions(parent=component, provider=provider)


def random_options(component: ComponentResource, name: str) -> ResourceOptions:
    provider = component.get_provider("random:index/randomPassword:RandomPassword") or random.Provider(
        f"{name}.random", opts=ResourceOptions(parent=component)
    )
    return ResourceOptions(parent=component, provider=provider)
