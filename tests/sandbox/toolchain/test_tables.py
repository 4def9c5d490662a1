"""Compares the tables with the official SDKs' types."""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pulumi_rancher2
import pytest

from ranchstack.sandbox.toolchain import install, limits, rke1, sdk
from ranchstack.sandbox.toolchain.catalogue import BRIDGED, BridgedPackage
from ranchstack.sandbox.toolchain.shapes import Shape

each_package = pytest.mark.parametrize("package", BRIDGED, ids=lambda package: package.name)

# Terraform provider rancher2 13.1.4 does not have these, so the plugin rejects them by name.
NEWER_THAN_THE_PROVIDER = {
    "rancher2:index/authConfigCognito:AuthConfigCognito",
    "rancher2:index/authConfigKeycloakOidc:AuthConfigKeycloakOidc",
    "rancher2:index/oidcClient:OidcClient",
}
# The properties that the SDKs have and the sandbox's providers lack. The plugin ignores them.
ABSENT = {
    "tls": {
        "index.CertRequest.privateKeyPemWo",
        "index.CertRequest.privateKeyPemWoVersion",
        "index.LocallySignedCert.caPrivateKeyPemWo",
        "index.LocallySignedCert.caPrivateKeyPemWoVersion",
        "index.SelfSignedCert.privateKeyPemWo",
        "index.SelfSignedCert.privateKeyPemWoVersion",
    },
    "aws": {
        "ec2.Route.odbNetworkArn",
        "ec2.RouteTable.routes.odbNetworkArn",
        "ec2.getVpc.ipv6CidrBlockAssociations",
        "lb.LoadBalancer.enablePrefixForIpv6SourceNat",
        "s3.Bucket.serverSideEncryptionConfiguration.rule.blockedEncryptionTypes",
        "secretsmanager.Secret.type",
        "secretsmanager.SecretVersion.secretArn",
    },
    "azure": {
        "Provider.features.enhancedValidation",
        "Provider.features.persistIdOnCreateBeforePollingForCompletion",
        "Provider.features.servicebus",
        "Provider.features.skipImportCheckOnCreateAndAllowOverwritingExistingResources",
    },
    "rancher2": {
        "index.AppV2.skipSchemaValidation",
        "index.AuthConfigGenericOidc.emailClaim",
        "index.AuthConfigGenericOidc.endSessionEndpoint",
        "index.AuthConfigGenericOidc.logoutAllEnabled",
        "index.AuthConfigGenericOidc.logoutAllForced",
        "index.AuthConfigGenericOidc.nameClaim",
        "index.AuthConfigGenericOidc.pkceMethod",
        "index.CatalogV2.refreshInterval",
        "index.CloudCredential.nutanixCredentialConfig",
        "index.Cluster.eksConfigV2.ipFamily",
        "index.Cluster.fleetAgentDeploymentCustomizations.schedulingCustomizations",
        "index.ClusterV2.fleetAgentDeploymentCustomizations.schedulingCustomizations",
        "index.ClusterV2.rkeConfig.etcd.s3Config.retention",
        "index.GlobalRole.inheritedNamespacedRules",
        "index.GlobalRoleBinding.userPrincipalId",
        "index.MachineConfigV2.nutanixConfig",
        "index.MachineConfigV2.openstackConfig.serverGroupId",
        "index.MachineConfigV2.openstackConfig.serverGroupName",
        "index.Project.resourceQuota.namespaceDefaultLimit.extended",
        "index.Project.resourceQuota.projectLimit.extended",
        "index.getCatalogV2.refreshInterval",
        "index.getCluster.eksConfigV2.ipFamily",
        "index.getCluster.generateKubeConfig",
        "index.getClusterV2.generateKubeConfig",
        "index.getClusterV2.rkeConfig.etcd.s3Config.retention",
        "index.getGlobalRole.inheritedNamespacedRules",
        "index.getGlobalRoleBinding.userPrincipalId",
        "index.getPrincipal.exactMatch",
        "index.getProject.resourceQuota.namespaceDefaultLimit.extended",
        "index.getProject.resourceQuota.projectLimit.extended",
    },
}


def mismatches(fields: dict[str, Any], official: dict[str, Shape], path: str) -> Iterator[str]:
    by_name = {entry["name"]: entry for entry in fields.values()}
    assert len(by_name) == len(fields), f"two properties of {path} share a name"
    for name, shape in official.items():
        entry = by_name.get(name)
        if entry is None:
            yield f"{path}.{name}"
        elif shape.is_list != (entry.get("single") is False):
            yield f"{path}.{name} is a list on one side only"
        else:
            yield from mismatches(entry.get("fields", {}), shape.properties, f"{path}.{name}")


def served(package: BridgedPackage) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return the package's table, and its resources and functions by token."""
    table = json.loads((install(print).tables / f"{package.name}.json").read_text())
    return table, {entry["token"]: entry for kind in ("resources", "functions") for entry in table[kind].values()}


def members(package: BridgedPackage) -> list[str]:
    return list(package.members) or sdk.index_members(package.name)


@each_package
def test_tokens_are_the_ones_that_the_sdk_sends(package: BridgedPackage) -> None:
    for member in members(package):
        source = Path(inspect.getfile(sdk.member_types(package.name, member)[0])).read_text()
        assert f"'{package.token(member)}'" in source


def test_only_types_of_the_sdk_are_listed_as_simulated() -> None:
    assert set(limits.SIMULATED_IN_RANCHER) <= {*sdk.index_members("rancher2"), *rke1.DROPPED}


@pytest.mark.e2e
def test_no_type_of_the_rancher2_sdk_is_missing() -> None:
    [rancher2] = (package for package in BRIDGED if package.name == "rancher2")
    sources = "".join(file.read_text() for file in Path(inspect.getfile(pulumi_rancher2)).parent.glob("*.py"))
    tokens = set(re.findall(r"'(rancher2:index/\w+:\w+)'", sources))

    assert tokens - served(rancher2)[1].keys() == NEWER_THAN_THE_PROVIDER


@pytest.mark.e2e
@each_package
def test_every_property_of_the_sdk_reaches_the_provider(package: BridgedPackage) -> None:
    table, entries = served(package)

    found = set(mismatches(table["config"], sdk.properties_of(sdk.config_type(package.name)), "Provider"))
    for member in members(package):
        if package.token(member) in NEWER_THAN_THE_PROVIDER:
            continue
        for inputs_or_outputs in sdk.member_types(package.name, member):
            fields = entries[package.token(member)]["fields"]
            found.update(mismatches(fields, sdk.properties_of(inputs_or_outputs), member))

    # The AWS SDK gains an endpoint setting with every new service.
    assert {path for path in found if not path.startswith("Provider.endpoints.")} == ABSENT.get(package.name, set())
