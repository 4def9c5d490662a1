"""Tests how the stand-ins for RKE2 and Rancher list and restore snapshots in moto's bucket."""

import asyncio

import pytest
from tenacity import AsyncRetrying, stop_after_delay, wait_fixed

from ranchstack.components.backups.existing import existing_target
from ranchstack.components.backups.settings import ExistingBucketSettings
from ranchstack.sandbox.world.processes import Processes
from tests.sandbox.world.fakes import HOST, SmallWorld
from tests.sandbox.world.test_rancher import DECLARED, administrator, declare

pytestmark = pytest.mark.anyio

ACCOUNT, BUCKET = "111111111111", {"Bucket": "snapshots"}


@pytest.fixture
async def s3(small: SmallWorld):
    small.servers.aws.start()
    try:
        backups = {"kind": "existing", "bucket": "snapshots"}
        await small.commands.assume({"dev": {"aws": {"accountId": ACCOUNT}, "backups": backups}})
        client = small.servers.aws.region(ACCOUNT, "us-east-1").client("s3")
        await asyncio.to_thread(client.create_bucket, **BUCKET)
        yield client
    finally:
        Processes(small.servers.layout).stop_all()


async def eventually(check):
    async for attempt in AsyncRetrying(stop=stop_after_delay(30), wait=wait_fixed(0.1), reraise=True):
        with attempt:
            return await check()


async def create(rancher, name, folder):
    etcd = {"s3": {"endpoint": "s3.us-east-1.amazonaws.com", "bucket": "snapshots", "folder": folder}}
    (await declare(rancher, name, etcd=etcd)).raise_for_status()

    async def has_nodes():
        (await rancher.get(f"/v1/secrets/fleet-default/{name}-rke-state")).raise_for_status()

    await eventually(has_nodes)


async def carry_out(rancher, name, kind, request):
    """Run the operation, and return its final phase."""
    cluster = (await rancher.get(f"{DECLARED}/fleet-default/{name}")).json()
    cluster["spec"]["rkeConfig"][kind] = request
    (await rancher.put(cluster["links"]["self"], json=cluster)).raise_for_status()

    async def ended():
        plane = (await rancher.get(f"/v1/rke.cattle.io.rkecontrolplanes/fleet-default/{name}")).json()
        assert plane["status"][f"{kind}Phase"] != "Started"
        return plane["status"][f"{kind}Phase"]

    return await eventually(ended)


async def records(small, name):
    found = await small.commands.rancher_objects(HOST, "rke.cattle.io.etcdsnapshot")
    return [record for record in found if record["spec"]["clusterName"] == name]


async def test_our_prefix_finds_a_clusters_earlier_snapshots_and_not_its_neighbours(small, s3):
    rancher = await administrator(small)
    for name in ("apps-eu", "apps"):
        await create(rancher, name, f"prod/{name}")
        await carry_out(rancher, name, "etcdSnapshotCreate", {"generation": 1})
    assert len(await records(small, "apps")) == 2

    await rancher.delete(f"{DECLARED}/fleet-default/apps")
    settings = ExistingBucketSettings(kind="existing", bucket="snapshots")
    target = existing_target(settings, "apps", default_folder="prod", access_key="", secret_key="")
    await create(rancher, "apps", await target.prefix.future())
    await carry_out(rancher, "apps", "etcdSnapshotCreate", {"generation": 1})
    locations = [record["snapshotFile"]["location"] for record in await records(small, "apps")]
    assert [location.rpartition("/")[0] for location in locations] == ["s3://snapshots/prod/apps"] * 2


async def test_a_rebuilt_cluster_starts_from_a_snapshot_only_with_both_of_its_tokens(small, s3):
    rancher, secret = await administrator(small), "/v1/secrets/fleet-default/apps-rke-state"
    await create(rancher, "apps", "apps/")
    await carry_out(rancher, "apps", "etcdSnapshotCreate", {"generation": 1})
    earlier, [record] = (await rancher.get(secret)).json()["data"], await records(small, "apps")
    await rancher.delete(f"{DECLARED}/fleet-default/apps")
    await create(rancher, "apps", "apps/")

    async def is_recorded_again():
        assert await records(small, "apps")

    await eventually(is_recorded_again)
    for generation, (key, phase) in enumerate({"serverToken": "Failed", "agentToken": "Finished"}.items(), 1):
        await rancher.put(secret, json={"data": (await rancher.get(secret)).json()["data"] | {key: earlier[key]}})
        request = {"name": record["metadata"]["name"], "generation": generation}
        assert await carry_out(rancher, "apps", "etcdSnapshotRestore", request) == phase


async def test_a_bucket_with_delete_markers_can_be_emptied_once_versioning_is_suspended(s3):
    s3.put_bucket_versioning(**BUCKET, VersioningConfiguration={"Status": "Enabled"})
    s3.put_object(**BUCKET, Key="apps/.ranchstack-check", Body=b"")
    s3.delete_object(**BUCKET, Key="apps/.ranchstack-check")
    s3.put_bucket_versioning(**BUCKET, VersioningConfiguration={"Status": "Suspended"})
    for kind in ("Versions", "DeleteMarkers"):
        for version in s3.list_object_versions(**BUCKET).get(kind, []):
            s3.delete_objects(**BUCKET, Delete={"Objects": [{field: version[field] for field in ("Key", "VersionId")}]})
    s3.delete_bucket(**BUCKET)
    assert s3.list_buckets()["Buckets"] == []
