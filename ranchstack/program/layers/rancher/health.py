"""Checks that Rancher is rolled out, accepts its API token and is backed up."""

import asyncio
from collections.abc import Sequence
from functools import cached_property, partial

from lightkube.generic_resource import create_global_resource

from ranchstack.components.errors import NotReady
from ranchstack.components.kube.reader import DEPLOYMENT, NotFound, Reader
from ranchstack.components.kube.status import condition
from ranchstack.components.rancher.api import RancherApi, TokenRefused
from ranchstack.components.rancher.backup.objects import BACKUP
from ranchstack.components.rancher.https import Unreached
from ranchstack.components.rancher.names import NAMESPACE
from ranchstack.components.rancher.system_charts import WEBHOOK, require_cluster_api
from ranchstack.program.health.checks import Check, LayerHealth
from ranchstack.program.health.releases import installed_symptoms
from ranchstack.program.health.symptoms import Installed, Subject, Symptom, Verdict
from ranchstack.program.health.workloads import workload_symptom

from .api import rancher_api
from .outputs import ADMIN_PASSWORD, API_TOKEN, AUTH_PROVIDER

RESTORE = create_global_resource("resources.cattle.io", "v1", "Restore", "restores")


class RancherHealth(LayerHealth):
    def checks(self, subject: Subject) -> list[Check]:
        in_cluster = partial(rancher_symptoms, installed=subject.installed)
        return [*(self.in_host(subject, in_cluster) if subject.installed else []), self._login(), self._sign_in()]

    @property
    def is_installed(self) -> bool:
        """Whether ranchstack installed it, on the management cluster."""
        return ADMIN_PASSWORD.is_in(self.outputs)

    async def is_up(self) -> bool:
        """Return whether Rancher answers. Assume that it does if the command has not read its outputs."""
        return not API_TOKEN.is_in(self.outputs) or not isinstance(await asyncio.shield(self._login_error), NotReady)

    def token_refused(self) -> Symptom:
        renewed = f"{self.up_command('--force')} renews it."
        supplied = f"Create a new one in Rancher, set the secret rancherToken and run {self.up_command()}."
        fix = renewed if self.is_installed else supplied
        return Symptom(Verdict.FAILING, "Rancher refuses the API token: it has expired or was revoked", fix)

    @cached_property
    def _login_error(self) -> asyncio.Task[Exception | None]:
        """Why Rancher does not accept its token. All checks share it, so shield it from any one's timeout."""

        async def ask(api: RancherApi) -> Exception | None:
            try:
                await api.get("/v3/settings/server-version")
            except (NotReady, TokenRefused) as error:
                return error
            return None

        return asyncio.create_task(ask(rancher_api(self.outputs)))

    async def _login(self) -> Check:
        error = await asyncio.shield(self._login_error)
        if isinstance(error, TokenRefused):
            yield self.token_refused()
        elif isinstance(error, Unreached):
            raise error
        elif error:
            yield Symptom(Verdict.FAILING, str(error), "The logs of its pods and of the ingress show more.")

    async def _sign_in(self) -> Check:
        provider = AUTH_PROVIDER.get(self.outputs)
        if provider and not await asyncio.shield(self._login_error):
            config = await rancher_api(self.outputs).get(f"/v3/authconfigs/{provider}")
            if not config.get("enabled"):
                yield Symptom(Verdict.DRIFTED, f"the identity provider {provider} is disabled")


async def rancher_symptoms(cluster: Reader, installed: Sequence[Installed]) -> Check:
    """Check what runs in the management cluster."""
    async for symptom in _installed_symptoms(cluster, installed):
        # A Restore stops Rancher while it works, and to start Rancher meanwhile would corrupt the restore.
        if symptom and symptom.verdict is Verdict.DRIFTED and (name := await _unfinished_restore(cluster)):
            fix = f"Wait for it: `kubectl describe restore {name}` shows its progress."
            yield Symptom(Verdict.FAILING, f"{symptom.message}, and Restore {name} has not finished", fix)
        else:
            yield symptom
    yield await _system_charts_symptom(cluster)


async def _installed_symptoms(cluster: Reader, installed: Sequence[Installed]) -> Check:
    for backup in (one for one in installed if one.kind == "Backup"):
        yield await _schedule_symptom(cluster, backup.name)
    async for symptom in installed_symptoms(cluster, installed):
        yield symptom


async def _schedule_symptom(cluster: Reader, name: str) -> Symptom | None:
    try:
        backup = await cluster.get_global(BACKUP, name)
    except NotFound:
        return Symptom(Verdict.DRIFTED, f"Backup {name} is missing, so Rancher's data is not backed up")
    # The operator keeps this condition only while its newest attempt fails.
    if failure := condition(backup, "Reconciling").get("message"):
        return Symptom(Verdict.FAILING, f"Backup {name} fails: {failure}", "`ranchstack backup verify` tries its key.")
    return None


async def _unfinished_restore(cluster: Reader) -> str | None:
    try:
        restores = await cluster.find_global(RESTORE)
    except NotFound:  # the operator is not installed
        return None
    unfinished = (one for one in restores if not one.get("status", {}).get("restoreCompletionTs"))
    return next((one["metadata"]["name"] for one in unfinished), None)


async def _system_charts_symptom(cluster: Reader) -> Symptom | None:
    """Check what Rancher installs by itself, unless Rancher is missing too."""
    deployments = {one["metadata"]["name"]: one for one in await cluster.find(DEPLOYMENT, NAMESPACE)}
    if "rancher" not in deployments:
        return None
    fix = f"Rancher installs it. `kubectl --namespace {NAMESPACE} logs deployment/rancher` shows more."
    if WEBHOOK not in deployments or not deployments[WEBHOOK]["spec"]["replicas"]:
        return Symptom(Verdict.FAILING, f"Deployment {NAMESPACE}/{WEBHOOK} is missing or scaled to 0", fix)
    try:
        await require_cluster_api(cluster, deployments["rancher"])
    except NotReady as error:
        return Symptom(Verdict.FAILING, str(error), fix)
    return await workload_symptom(cluster, "Deployment", deployments[WEBHOOK], None)


HEALTH = RancherHealth
