"""Rancher records a new snapshot about a minute after it is in the bucket."""

import asyncio
from types import SimpleNamespace

import pytest

from ranchstack.probes import restores

RECORD = {
    "metadata": {"namespace": "fleet-default", "name": "apps-s3-new"},
    "spec": {"clusterName": "apps"},
    "snapshotFile": {"name": "new", "s3": {"bucket": "snapshots"}},
}


@pytest.mark.parametrize(("wait_seconds", "record"), [(60, "apps-s3-new"), (0, None)])
def test_the_record_of_a_recent_snapshot_is_waited_for(monkeypatch, wait_seconds, record):
    listings = iter([[], [RECORD]])

    async def snapshots(api, name):
        return next(listings)

    async def no_tokens(api, name):
        return None

    async def get(path):
        return {"spec": {"rkeConfig": {}}}

    monkeypatch.setattr(restores.records, "snapshots", snapshots)
    monkeypatch.setattr(restores, "cluster_tokens", no_tokens)
    monkeypatch.setattr(restores, "rancher_api", lambda _: SimpleNamespace(get=get))
    assert asyncio.run(restores.rke2_status({}, "apps", "new", wait_seconds)).record == record
