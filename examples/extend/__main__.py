"""Gives each team a namespace on every downstream cluster, and shows the environment's name in Rancher's UI."""

import tomllib
from pathlib import Path

import pulumi_kubernetes as k8s
import pulumi_rancher2 as rancher2
from pulumi import Output, ResourceOptions

from ranchstack.program import Extension, run

TEAMS = tomllib.loads(Path("teams.toml").read_text())


async def label_the_ui(layer: Extension) -> None:
    rancher2.Setting("ui-label", name="ui-pl", value=f"Rancher {layer.environment}", opts=layer.options)


async def add_teams(layer: Extension) -> None:
    rancher, cluster = await layer.rancher(), await layer.downstream_cluster()
    links = {}
    for team, requests in TEAMS.items():
        # Deleting a namespace would delete the team's workloads with it.
        keep = layer.options.merge(ResourceOptions(retain_on_delete=True))
        namespace = k8s.core.v1.Namespace(f"{layer.cluster}-{team}", metadata={"name": team}, opts=keep)
        k8s.core.v1.LimitRange(
            f"{layer.cluster}-{team}-defaults",
            metadata={"name": "defaults", "namespace": namespace.metadata.name},
            spec={"limits": [{"type": "Container", "default_request": requests}]},
            opts=layer.options,
        )
        links[team] = Output.concat(rancher.url, "/dashboard/c/", cluster.identifier, "/explorer/namespace/", team)
    layer.export("teamLinks", links)


run(extend={"rancher": label_the_ui, "downstream": add_teams})
