"""Sets up Container Insights for an AKS cluster."""

import json

import pulumi_azure as azure
from pulumi import Input, Output, ResourceOptions

from .settings import AksLogAnalytics
from .site import Site

_STREAMS = ["Microsoft-ContainerInsights-Group-Default"]
_DESTINATION = "workspace"


def workspace_id(site: Site, group: azure.core.ResourceGroup, settings: AksLogAnalytics) -> Input[str]:
    if settings.workspace_id:
        return settings.workspace_id
    return azure.operationalinsights.AnalyticsWorkspace(
        f"{site.logical}.logs",
        name=Output.concat(site.stem, "-logs"),
        sku="PerGB2018",
        retention_in_days=settings.retention_days,
        **site.inside(group, settings.workspace_location),
        opts=site.stateful_child,
    ).id


def collect(
    site: Site, group: azure.core.ResourceGroup, settings: AksLogAnalytics, workspace: Input[str], cluster: Input[str]
) -> None:
    """Create the data collection rule. An agent that signs in with the cluster's identity sends nothing without one."""
    collection = {"interval": "1m", "namespaceFilteringMode": "Off", "enableContainerLogV2": True}
    rule = azure.monitoring.DataCollectionRule(
        f"{site.logical}.log-rule",
        name=Output.concat("MSCI-", site.stem),
        destinations={"log_analytics": [{"name": _DESTINATION, "workspace_resource_id": workspace}]},
        data_flows=[{"streams": _STREAMS, "destinations": [_DESTINATION]}],
        data_sources={
            "extensions": [
                {
                    "name": "ContainerInsightsExtension",
                    "extension_name": "ContainerInsights",
                    "streams": _STREAMS,
                    "extension_json": json.dumps(
                        {"dataCollectionSettings": collection}, sort_keys=True, separators=(",", ":")
                    ),
                }
            ]
        },
        # A rule must be in its workspace's location.
        **site.inside(group, settings.workspace_location),
        opts=site.child,
    )
    azure.monitoring.DataCollectionRuleAssociation(
        f"{site.logical}.log-rule-association",
        name="ContainerInsightsExtension",
        target_resource_id=cluster,
        data_collection_rule_id=rule.id,
        opts=site.child.merge(ResourceOptions(delete_before_replace=True)),
    )
