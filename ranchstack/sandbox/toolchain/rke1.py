"""Describes the types of the older rancher2 plugin that RKE1 clusters pin, which the installed SDK lacks."""

import os
from pathlib import Path

from .errors import ToolchainError
from .shapes import Shape

PROVIDER_VARIABLE = "RANCHSTACK_SANDBOX_RKE1_PROVIDER"


def _block(**blocks: Shape) -> Shape:
    return Shape(properties=blocks)


# The blocks of `Cluster.rkeConfig` that are one object on the wire. The bridge names plain values itself.
CLUSTER_PROPERTIES = {
    "rkeConfig": _block(
        cloudProvider=_block(),
        dns=_block(nodelocal=_block()),
        ingress=_block(),
        upgradeStrategy=_block(drainInput=_block()),
        services=_block(
            etcd=_block(backupConfig=_block(s3BackupConfig=_block())),
            kubeApi=_block(auditLog=_block(configuration=_block()), secretsEncryptionConfig=_block()),
            kubeController=_block(),
            kubelet=_block(),
            kubeproxy=_block(),
            scheduler=_block(),
        ),
    )
}
# The resources that the SDK has dropped. `name` is listed because the plugin needs an entry for it.
DROPPED = {
    "index.NodePool": {"name": Shape()},
    "index.NodeTemplate": {"name": Shape(), "amazonec2Config": _block()},
}


def own_provider() -> Path | None:
    """Return the user's binary of the Terraform provider that still creates RKE1 clusters, if there is one."""
    if not (given := os.environ.get(PROVIDER_VARIABLE)):
        return None
    binary = Path(given).expanduser().resolve()
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        raise ToolchainError(
            f"{PROVIDER_VARIABLE} is {given}, which is not an executable file. "
            "Set it to the binary of Terraform provider rancher2 7.3.2, or unset it."
        )
    return binary
