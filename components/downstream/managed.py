"""What every kind of downstream cluster does once Rancher has its record: turn active, and take its bindings."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pulumi
import pulumi_rancher2 as rancher2
from pulumi import ComponentResource, Input, Output, ResourceOptions

from ..access import ClusterAccess, RancherAccess, SnapshotTarget
from ..backups.settings import SnapshotSchedule
from ..outputs import resolved
from ..rancher.api import RancherApi
from ..rancher.renewal import Issued, Renewal
from ..readiness import until
from . import kubeconfig
from .activity import ActivityCheck, Joining, JoinPending
from .deploy_user import DeployUser, deploy_user
from .ec2 import NodeCredentials
from .settings import ManagedSettings
from .subjects import known_users


@dataclass(frozen=True, kw_only=True)
class ManagedClusterArgs:
    cluster_name: str
    """Its name in Rancher. Changing it replaces an RKE2 cluster."""
    rancher: RancherAccess
    disposable: bool = False
    """Whether destroy may remove the cluster."""


@dataclass(frozen=True, kw_only=True)
class ProvisionedClusterArgs(ManagedClusterArgs):
    snapshots: SnapshotTarget | None = None
    """Without it, snapshots stay on the nodes' disks."""
    schedule: SnapshotSchedule = field(default_factory=SnapshotSchedule)
    node_credentials: NodeCredentials | None = None
    """For EC2 nodes."""


class ManagedCluster(ComponentResource):
    """A cluster in Rancher. `activate()` waits for it and binds its roles."""

    cluster_id: Output[str]
    join_command: Output[str]
    deploy_user: DeployUser | None = None
    """Set by `activate()`, if a binding has `local_user`."""
    renewals: dict[str, datetime]
    """From when `up` renews the `kubeconfig` and the `deploy-token`. Set by `activate()`."""
    _child: ResourceOptions

    def __init__(
        self,
        token: str,
        name: str,
        args: ManagedClusterArgs,
        settings: ManagedSettings,
        joining: Joining,
        opts: ResourceOptions | None,
    ) -> None:
        super().__init__(token, name, None, opts)
        self._logical, self._common, self._settings, self._joining = name, args, settings, joining

    @property
    def _record_options(self) -> ResourceOptions:
        """For the cluster itself. The provider hides its registration token, but not the commands that hold it."""
        return self._child.merge(
            ResourceOptions(
                protect=not self._common.disposable,
                delete_before_replace=True,
                additional_secret_outputs=["clusterRegistrationToken", "kubeConfig"],
            )
        )

    async def ready(self) -> None:
        """Wait until the cluster is active. Raises `Waiting` while a person must run `join_command`."""
        if pulumi.runtime.is_dry_run():
            return
        name, api = self._common.cluster_name, await RancherApi.of(self._common.rancher)
        activity = ActivityCheck(api, name, await resolved(self.cluster_id), self._joining)
        seconds = self._settings.ready_timeout_seconds
        try:
            await until(f"cluster {name} is active", activity.require_active, seconds=seconds, resource=self)
        except JoinPending as pending:
            self.join_command = Output.secret(pending.command)
            raise
        if self._joining != "unaided" and not await resolved(self.join_command):
            command = await until("it has a join command", activity.join_command, seconds=seconds, resource=self)
            self.join_command = Output.secret(command)

    async def activate(
        self, *, last_kubeconfig: Issued | None = None, last_deploy_token: Issued | None = None
    ) -> ClusterAccess:
        """Wait until `ready()`, then bind the roles and get a kubeconfig. Call it once.

        What the last run left is renewed when half of its life has gone.
        """
        user_ids = await known_users(self._common.rancher, self._settings.bindings, resource=self)
        await self.ready()  # first, because the wait inside ClusterSync can be endless
        api = await RancherApi.if_known(self._common.rancher)

        async def renewal_time(text: str) -> datetime | None:
            return await kubeconfig.renewal_time(api, text) if api else None

        renewal = Renewal(f"the kubeconfig of {self._common.cluster_name}", last_kubeconfig, self)
        await renewal.decide(renewal_time)
        active = rancher2.ClusterSync(
            f"{self._logical}.active",
            cluster_id=self.cluster_id,
            # The provider stores true whatever is asked, so false is always a change. Only a new one makes a new token.
            synced=False if renewal.due else None,
            opts=self._child.merge(ResourceOptions(replace_on_changes=["synced"] if renewal.due else None)),
        )
        if username := self._settings.local_user:
            self.deploy_user = await deploy_user(
                self, self._logical, username, active.cluster_id, self._child, api=api, last=last_deploy_token
            )
        self._bind(active.cluster_id, user_ids)
        text = await renewal.result(active.kube_config, active, renewal_time)
        times = {"kubeconfig": renewal.renew_from, "deploy-token": self.deploy_user and self.deploy_user.renew_from}
        self.renewals = {name: time for name, time in times.items() if time}
        return ClusterAccess(kubeconfig=text, identifier=self.cluster_id)

    def _bind(self, cluster_id: Output[str], user_ids: dict[str, str]) -> None:
        for name, binding in self._settings.bindings.items():
            user_id: Input[Any] = binding.user_id
            # A preview that Rancher does not answer must not take an id that it lacks for a change.
            unasked = bool(binding.username) and name not in user_ids
            if binding.username:
                user_id = user_ids.get(name) or Output.from_input(pulumi.UNKNOWN)
            elif binding.local_user and self.deploy_user:
                user_id = self.deploy_user.user_id
            rancher2.ClusterRoleTemplateBinding(
                f"{self._logical}.binding.{name}",
                name=name,
                cluster_id=cluster_id,
                role_template_id=binding.role,
                user_id=user_id,
                group_principal_id=binding.group,
                opts=self._child.merge(
                    ResourceOptions(delete_before_replace=True, ignore_changes=["userId"] if unasked else None)
                ),
            )
