"""Adds the service accounts to a management cluster of any kind."""

from ranchstack.components import ClusterAccess
from ranchstack.components.cluster.common import CommonClusterSettings
from ranchstack.program.stacks import Part
from ranchstack.program.wiring import Wiring

from .outputs import ACCOUNT_KUBECONFIGS


def add_service_accounts(wiring: Wiring, part: Part, settings: CommonClusterSettings, access: ClusterAccess) -> None:
    if not settings.service_accounts:
        return
    # Imported here: without accounts, the stack of an existing cluster has no use for the Kubernetes SDK.
    from ranchstack.components.cluster.service_accounts import ServiceAccounts, ServiceAccountsArgs

    accounts = ServiceAccounts(
        f"{part}.access", ServiceAccountsArgs(cluster=access, accounts=settings.service_accounts)
    )
    for name, kubeconfig in accounts.kubeconfigs.items():
        wiring.export_entry(ACCOUNT_KUBECONFIGS, name, kubeconfig)
