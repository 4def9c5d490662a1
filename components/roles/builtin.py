"""The roles that Rancher comes with."""

from typing import Literal

Context = Literal["global", "cluster", "project"]

# From Rancher 2.15's pkg/data/management/role_data.go. Charts and people add more, so only Rancher knows them all.
BUILT_IN: dict[Context, frozenset[str]] = {
    "global": frozenset(
        {"admin", "user", "user-base", "clusters-create", "manage-oidc-clients", "view-rancher-metrics"}
        | {f"{what}-manage" for what in ("authn", "features", "kontainerdrivers", "nodedrivers", "proxy-endpoints")}
        | {f"{what}-manage" for what in ("roles", "settings", "users")}
    ),
    "cluster": frozenset(
        {"cluster-admin", "cluster-member", "cluster-owner", "projects-create", "projects-view"}
        | {f"{what}-manage" for what in ("backups", "navlinks", "storage")}
        | {
            f"{what}-{verb}"
            for what in ("clustercatalogs", "clusterroletemplatebindings", "nodes")
            for verb in ("manage", "view")
        }
    ),
    "project": frozenset(
        {"admin", "edit", "view", "project-member", "project-owner", "read-only", "create-ns"}
        | {"events-view", "monitoring-ui-view", "navlinks-view", "project-monitoring-readonly"}
        | {
            f"{what}-{verb}"
            for what in (
                *("configmaps", "ingress", "persistentvolumeclaims", "projectroletemplatebindings"),
                *("secrets", "serviceaccounts", "services", "workloads"),
            )
            for verb in ("manage", "view")
        }
    ),
}
EXAMPLES: dict[Context, str] = {
    "global": "admin or user",
    "cluster": "cluster-owner or cluster-member",
    "project": "project-member or read-only",
}


def contexts_of(role: str) -> list[Context]:
    """Return where a built-in role can be bound. `admin` names both a global role and a project role."""
    return [context for context, roles in BUILT_IN.items() if role in roles]
