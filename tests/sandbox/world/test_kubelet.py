import pytest

from ranchstack.sandbox.world import StuckPod
from ranchstack.sandbox.world.documents import Document
from ranchstack.sandbox.world.kubernetes.api import CONFIG_MAPS, PODS
from tests.sandbox.world.fakes import MemoryApi, SmallWorld

pytestmark = pytest.mark.anyio


def waiting(api: MemoryApi) -> Document:
    return dict(api.status(PODS, "web")["containerStatuses"][0]["state"]["waiting"])


async def test_a_pod_waits_for_what_it_mounts(small: SmallWorld) -> None:
    api = await small.cluster()
    api.pod("web", {}, volumes=[{"name": "conf", "projected": {"sources": [{"configMap": {"name": "site"}}]}}])
    await small.reconcile()
    assert waiting(api) == {"reason": "ContainerCreating"}
    assert api.warnings[0] == ("FailedMount", 'MountVolume.SetUp failed for volume "conf" : configmap "site" not found')
    api.put(CONFIG_MAPS, "site")
    await small.reconcile()
    assert api.status(PODS, "web")["phase"] == "Running"


async def test_a_pod_waits_for_the_key_that_it_reads(small: SmallWorld) -> None:
    api = await small.cluster()
    api.secret("login", {"user": "admin"})
    api.pod("web", {}, {"env": [{"name": "WORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "word"}}}]})
    await small.reconcile()
    assert waiting(api) == {
        "reason": "CreateContainerConfigError",
        "message": "couldn't find key word in Secret default/login",
    }


async def test_optional_secrets_are_not_waited_for(small: SmallWorld) -> None:
    api = await small.cluster()
    api.pod("web", {}, {"envFrom": [{"secretRef": {"name": "absent", "optional": True}}]})
    await small.reconcile()
    assert api.status(PODS, "web")["phase"] == "Running"


async def test_a_jobs_pod_succeeds(small: SmallWorld) -> None:
    api = await small.cluster()
    api.pod("hook", {}, restartPolicy="OnFailure")
    await small.reconcile()
    assert api.status(PODS, "hook")["phase"] == "Succeeded"


async def test_a_fault_blocks_only_the_pods_it_names(small: SmallWorld) -> None:
    api = await small.cluster()
    small.servers.scenario.inject([StuckPod("default", "we")])
    api.pod("web", {})
    api.pod("other", {})
    await small.reconcile()
    assert waiting(api)["reason"] == "ImagePullBackOff"
    assert api.status(PODS, "other")["phase"] == "Running"
