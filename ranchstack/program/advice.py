"""What is allowed, but worth a warning."""

from collections.abc import Iterator

from ranchstack.components.downstream.support import sets_s3_retention
from ranchstack.components.errors import Problem

from .rules import aks, gitops, versions
from .settings import EnvironmentSettings
from .token_store import token_store


def warnings(settings: EnvironmentSettings) -> Iterator[Problem]:
    yield from versions.warnings(settings)
    yield from aks.warnings(settings)
    yield from gitops.warnings(settings)
    rancher, backups = settings.versions.rancher, settings.backups
    has_rke2 = any(cluster.kind == "rke2" for cluster in settings.downstream.values())
    if backups and has_rke2 and rancher and not sets_s3_retention(rancher):
        kept = " Pruned snapshots stay recoverable for backups.oldVersionDays." if backups.kind == "managed" else ""
        yield Problem(
            "backups.retention",
            f"Rancher {rancher} cannot set how many snapshots S3 keeps, so recent RKE2 may keep only 5 there. "
            f"Rancher 2.14 can.{kept}",
        )
    # In a protected environment a policy refuses this.
    if settings.disposable and backups and has_rke2 and not backups.token_store and not token_store(settings):
        yield Problem(
            "backups.tokenStore",
            "is not set, so the clusters' server tokens are kept only in the secret output serverTokens, which destroy "
            "removes. No snapshot can be restored without its token. Set it to {kind: keyVault, vaultId: ID} or "
            "{kind: parameterStore, region: REGION}.",
        )
    for name, cluster in settings.downstream.items():
        if cluster.kind == "rke1":
            yield Problem(
                f"downstream.{name}.kind",
                "RKE1 reached its end of life in July 2025, and holds Rancher at 2.11. "
                "docs/downstream.md shows the move to RKE2.",
            )
