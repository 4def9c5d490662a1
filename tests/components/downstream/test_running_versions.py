"""The versions that `status` reads from Rancher."""

import pytest

from ranchstack.probes.cluster_versions import Running, running
from ranchstack.sandbox.world.rancher import paging
from tests.support.downstream import eventually

pytestmark = pytest.mark.anyio

OLD, NEW = "v1.34.9+rke2r1", "v1.35.6+rke2r1"


async def test_every_page_is_read_and_a_stuck_upgrade_still_runs_the_old_version(stand_in, monkeypatch):
    monkeypatch.setattr(paging, "_DEFAULT_LIMIT", 2)
    checks = [await stand_in.declare(name=name) for name in ("apps", "east", "west")]
    await stand_in.withhold("nodes:apps")
    await stand_in.update(kubernetesVersion=NEW)
    await eventually(checks[1].require_active)
    found = await running(stand_in.api)
    assert [found[check.cluster_id] for check in checks] == [Running(OLD, {OLD: 3})] * 3

    await stand_in.withhold()
    await eventually(checks[0].require_active)
    assert (await running(stand_in.api))[checks[0].cluster_id] == Running(NEW, {NEW: 3})
