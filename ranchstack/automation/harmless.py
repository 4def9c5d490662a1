"""What a protected environment may lose without consent. Whatever is not declared here needs it."""

from collections.abc import Collection
from fnmatch import fnmatchcase

# None of these holds data or an address that others rely on, and `up` can create an equal one.
_TYPES = (
    # They exist only in the state.
    "pulumi:*",
    "ranchstack:*",
    "rancher2:index/bootstrap:*",
    "rancher2:index/clusterSync:*",
    # Access, which must be easy to revoke, and credentials, which are renewed.
    "aws:iam/accessKey:*",
    "aws:iam/rolePolicy:*",
    "aws:iam/rolePolicyAttachment:*",
    "aws:iam/user:*",
    "aws:iam/userPolicy:*",
    "azure:authorization/assignment:*",
    "kubernetes:cert-manager.io/v1:Certificate",
    "kubernetes:cert-manager.io/v1:Issuer",
    "kubernetes:core/v1:ServiceAccount",
    "kubernetes:rbac.authorization.k8s.io/*",
    "rancher2:index/cloudCredential:*",
    "rancher2:index/clusterRoleTemplateBinding:*",
    "rancher2:index/customUserToken:*",
    "rancher2:index/globalRoleBinding:*",
    "rancher2:index/token:*",
    "tls:index/certRequest:*",
    "tls:index/locallySignedCert:*",
    # Configuration, all of which is in the program.
    "aws:lb/targetGroupAttachment:*",
    "azure:monitoring/dataCollectionRule*",
    "kubernetes:*Patch",
    "kubernetes:core/v1:ConfigMap",
    "kubernetes:core/v1:Secret",
)
# By logical name, where others of the same type are not harmless.
_NAMES = (
    "cluster.admin-key",
    "downstream.*.deploy-password",
    "downstream.*.deploy-user",
    "gitops.*.deploy-key*",
    "gitops.*.harness.*",
    "rancher.admin-password",
    "rancher.first-password",
    "rancher.key",
)
_IN_MANAGEMENT_CLUSTER = ("cluster.*", "rancher.*", "gitops.local.*")


def is_harmless(type_: str, name: str) -> bool:
    return matches(type_, _TYPES) or matches(name, _NAMES)


def owners(name: str) -> list[str]:
    """Return the resources that take `name` with them when they go, outermost first. One consent covers both."""
    layer, cluster, *_ = *name.split("."), ""
    found = []
    if matches(name, _IN_MANAGEMENT_CLUSTER):
        found += ["cluster.aks", "cluster.id"]  # RKE2's id lasts as long as the cluster does
    elif layer in ("downstream", "gitops"):
        found.append(f"downstream.{cluster}.cluster")
    if layer == "rancher":
        found.append("rancher.rancher")
    elif layer == "gitops":
        found += [f"gitops.{cluster}.flux2", f"gitops.{cluster}.flux"]
    return found


def matches(text: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)
