"""Lists the roles that Rancher 2.15 comes with. Of their rules, only the main ones within a namespace are kept."""

from ...documents import Document

GLOBAL_ROLES = {
    "admin": "Admin",
    "authn-manage": "Manage Authentication",
    "clusters-create": "Create Clusters",
    "features-manage": "Manage Features",
    "kontainerdrivers-manage": "Manage Cluster Drivers",
    "nodedrivers-manage": "Manage Node Drivers",
    "proxy-endpoints-manage": "Manage Rancher Proxy Endpoints",
    "roles-manage": "Manage Roles",
    "settings-manage": "Manage Settings",
    "user": "User",
    "user-base": "User Base",
    "users-manage": "Manage Users",
    "view-rancher-metrics": "View Rancher Metrics",
}
_CLUSTER_ROLES = {
    "backups-manage": "Manage Cluster Backups",
    "cluster-admin": "Kubernetes cluster-admin",
    "cluster-member": "Cluster Member",
    "cluster-owner": "Cluster Owner",
    "clustercatalogs-manage": "Manage Cluster Catalogs",
    "clustercatalogs-view": "View Cluster Catalogs",
    "clusterroletemplatebindings-manage": "Manage Cluster Members",
    "clusterroletemplatebindings-view": "View Cluster Members",
    "navlinks-manage": "Manage Navlinks",
    "nodes-manage": "Manage Nodes",
    "nodes-view": "View Nodes",
    "projects-create": "Create Projects",
    "projects-view": "View All Projects",
    "storage-manage": "Manage Storage",
}
_PROJECT_ROLES = {
    "admin": "Kubernetes admin",
    "create-ns": "Create Namespaces",
    "edit": "Kubernetes edit",
    "monitoring-ui-view": "View Monitoring",
    "navlinks-view": "View Navlinks",
    "project-member": "Project Member",
    "project-monitoring-readonly": "Project Monitoring View Role",
    "project-owner": "Project Owner",
    "read-only": "Read-only",
    "view": "Kubernetes view",
}
# Each of these has a -manage and a -view role in projects. The values are the title, and the resources by API group.
_PAIRS = {
    "configmaps": ("Config Maps", {"": "configmaps"}),
    "ingress": ("Ingress", {"networking.k8s.io": "ingresses"}),
    "persistentvolumeclaims": ("Volumes", {"": "persistentvolumeclaims"}),
    "projectroletemplatebindings": ("Project Members", {"management.cattle.io": "projectroletemplatebindings"}),
    "secrets": ("Secrets", {"": "secrets"}),
    "serviceaccounts": ("Service Accounts", {"": "serviceaccounts"}),
    "services": ("Services", {"": "services endpoints"}),
    "workloads": (
        "Workloads",
        {"": "pods", "apps": "daemonsets deployments replicasets statefulsets", "batch": "cronjobs jobs"},
    ),
}
_FROM_KUBERNETES = ("cluster-admin", "admin", "edit", "view")
_INHERITS = {
    "project-member": ["edit"],
    "project-monitoring-readonly": ["view"],
    "project-owner": ["admin"],
    "projects-view": ["view"],
    "read-only": ["view"],
}


def role_templates() -> dict[str, Document]:
    roles: dict[str, Document] = {}
    for context, titles in (("cluster", _CLUSTER_ROLES), ("project", _PROJECT_ROLES)):
        roles |= {name: {"name": title, "context": context} for name, title in titles.items()}
    for subject, (title, resources) in _PAIRS.items():
        for action, verbs in (("manage", ["*"]), ("view", ["get", "list", "watch"])):
            rules = [
                {"apiGroups": [group], "resources": names.split(), "verbs": verbs} for group, names in resources.items()
            ]
            roles[f"{subject}-{action}"] = {"name": f"{action.title()} {title}", "context": "project", "rules": rules}
    for name, inherited in _INHERITS.items():
        roles[name]["roleTemplateIds"] = list(inherited)
    for name in _FROM_KUBERNETES:
        roles[name] |= {"external": True, "hidden": True}
    for name in ("cluster-admin", "cluster-owner", "clustercatalogs-manage"):
        roles[name]["administrative"] = True
    roles["monitoring-ui-view"]["external"] = roles["project-monitoring-readonly"]["hidden"] = True
    roles["cluster-owner"]["clusterCreatorDefault"] = roles["project-owner"]["projectCreatorDefault"] = True
    return dict(sorted(roles.items()))
