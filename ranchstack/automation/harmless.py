"""What a protected environment may delete without consent. Whatever is not declared here or by a layer needs it."""

from collections.abc import Collection
from fnmatch import fnmatchcase

from ranchstack.program.layers import LAYERS

from .ownership import part_of

# None of these has data or an address that others rely on, and `up` can create an equal one.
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
    "rancher2:index/projectRoleTemplateBinding:*",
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


def is_harmless(type_: str, urn: str) -> bool:
    """Return whether its type is harmless, or its layer declares its name to be."""
    part = part_of(urn)
    names = LAYERS[part.layer].harmless if part else ()
    return matches(type_, _TYPES) or matches(urn.rpartition("::")[2], names)


def matches(text: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)
