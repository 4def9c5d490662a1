"""Checks the management cluster's API and ingress, and connects other layers' checks to that cluster."""

from ranchstack.components.kube import reader
from ranchstack.program.health.checks import Check, ClusterCheck, LayerHealth, not_checked
from ranchstack.program.health.symptoms import Subject, Symptom, Verdict
from ranchstack.program.health.workloads import pods_symptom
from ranchstack.program.layers.rancher.health import RancherHealth

from .outputs import INGRESS_NAMESPACE, INGRESS_POD, KUBECONFIG


class ClusterHealth(LayerHealth):
    def checks(self, subject: Subject) -> list[Check]:
        return super().checks(subject) or self.in_host(subject, self._existing_ingress)

    async def in_cluster(self, name: str | None, check: ClusterCheck) -> Check:
        try:
            async with reader.connect(KUBECONFIG.of(self.outputs)) as cluster:
                async for symptom in check(cluster):
                    yield symptom
        except reader.KubeconfigRefused as error:
            refresh = self.up_command("--refresh")
            fix = f"Set the secret kubeconfig again or, if ranchstack created the cluster, run {refresh}."
            yield Symptom(Verdict.FAILING, str(error), fix)
        except reader.NoAnswer as error:
            # If the Rancher that runs on it answers, the cluster is up, and its API is most likely private.
            rancher = self.other(RancherHealth)
            is_up = rancher.is_installed and await rancher.is_up()
            yield not_checked(Verdict.INCONCLUSIVE if is_up else Verdict.UNCHECKED, error)

    async def _existing_ingress(self, cluster: reader.Reader) -> Check:
        """Check the ingress controller that came with the cluster."""
        if pod := INGRESS_POD.of(self.outputs):
            yield await pods_symptom(cluster, INGRESS_NAMESPACE.of(self.outputs), "app.kubernetes.io/name", pod)
        else:
            await cluster.get(reader.SERVICE, "default", "kubernetes")  # at least the API answers


HEALTH = ClusterHealth
