from ranchstack.components.access import ClusterAccess
from ranchstack.components.errors import Refused
from ranchstack.components.gitops.flux import Flux, FluxArgs
from ranchstack.components.gitops.harness.delegate import HarnessDelegate, HarnessDelegateArgs
from ranchstack.components.gitops.settings import FluxSettings
from ranchstack.components.gitops.v1.flux import FluxV1, FluxV1Args, flux_v1_remains
from ranchstack.components.gitops.v1.settings import FluxV1Settings

from .. import deploy_keys, rotation, takeover
from ..guards.gitops import deployed_flux
from ..inputs import HARNESS
from ..layers import Part
from ..published import DOWNSTREAM, MANAGEMENT
from ..settings import LOCAL
from ..wiring import Wiring


async def build(wiring: Wiring, part: Part) -> None:
    name = str(part.cluster)
    settings = wiring.environment.settings.gitops[name]
    cluster = await (wiring.read(MANAGEMENT) if name == LOCAL else wiring.read(DOWNSTREAM, name))
    await takeover.require_free_cluster(wiring, part, cluster)
    if isinstance(settings.flux, FluxSettings):
        await _require_v1_gone(wiring, name, cluster)
    flux = _flux(wiring, part, settings.flux, cluster) if settings.flux else None
    if settings.harness:
        token = wiring.environment.secrets["harnessToken"].strip()
        secret_env = wiring.environment.secret_values(HARNESS, name)
        args = HarnessDelegateArgs(settings=settings.harness, cluster=cluster, token=token, secret_env=secret_env)
        wiring.export("harnessDelegates", settings.harness.name, name)
        await HarnessDelegate(f"{part}.harness", args).ready()
    if flux:
        await flux.ready()


def _flux(wiring: Wiring, part: Part, settings: FluxSettings | FluxV1Settings, cluster: ClusterAccess) -> Flux | FluxV1:
    environment, name = wiring.environment, str(part.cluster)
    versions = environment.settings.versions
    version = settings.version or versions.flux
    assert version
    generations = rotation.generations(wiring, str(part))
    flux: Flux | FluxV1
    if isinstance(settings, FluxV1Settings):
        assert versions.helm_operator
        first = FluxV1Args(
            settings=settings,
            cluster=cluster,
            version=version,
            operator_version=versions.helm_operator,
            ssh_key=environment.git_key,
            key_generations=generations,
            secret_values=environment.secret_values("flux", name),
            operator_secret_values=environment.secret_values("helm-operator", name),
        )
        flux = FluxV1(str(part), first)
        wiring.export("fluxStopped", settings.stopped, name)
    else:
        second = FluxArgs(
            settings=settings,
            cluster=cluster,
            version=version,
            sync_version=versions.flux_sync,
            ssh_key=environment.git_key,
            key_generations=generations,
            password=environment.secrets["gitPassword"].strip() if settings.username else None,
            secret_values=environment.secret_values("flux2", name),
            sync_secret_values=environment.secret_values("flux2-sync", name),
        )
        flux = Flux(str(part), second)
    if flux.public_key is not None:
        wiring.export(deploy_keys.IN_USE, flux.public_key, name)
    if flux.generated_keys:
        deploy_keys.publish(wiring, part, generations, flux.generated_keys)
    wiring.export("fluxVersions", version, name)
    wiring.export("fluxGenerations", settings.generation, name)
    wiring.export("fluxNamespaces", settings.namespace, name)
    return flux


async def _require_v1_gone(wiring: Wiring, name: str, cluster: ClusterAccess) -> None:
    """A run that paused or failed saved `stopped` among its outputs, and yet uninstalled nothing."""
    before = deployed_flux(wiring.previous.values, name)
    if not (before and before.generation == 1 and before.namespace):
        return
    if remains := await flux_v1_remains(cluster, before.namespace):
        raise Refused.because(
            f"gitops.{name}.flux.generation",
            f"Flux v1 has not gone yet ({', '.join(remains)}). Let an `up` with generation: 1 and "
            "stopped: true finish, wait for its pods to end, then try again.",
        )
