import asyncio

import pytest

from ranchstack.components.downstream import operations

RESTORE = {"name": "snapshot", "generation": 2}


@pytest.mark.parametrize(("updated", "kept"), [("True", None), ("Unknown", RESTORE | {"restore_rke_config": "none"})])
def test_an_update_keeps_a_restore_only_while_it_is_under_way(monkeypatch, updated, kept):
    config = {"etcdSnapshotRestore": RESTORE | {"restoreRKEConfig": "none"}, "etcdSnapshotCreate": {"generation": 1}}

    async def live(*_):
        return {"spec": {"rkeConfig": config}, "status": {"conditions": [{"type": "Updated", "status": updated}]}}

    monkeypatch.setattr(operations, "_live", live)
    standing = asyncio.run(operations.current_requests(None, "apps", "v1.34.9+rke2r1", None))
    assert standing == ({"etcdSnapshotRestore": kept} if kept else {})
