import hashlib
import io
import tarfile
from pathlib import Path

import pytest

from ranchstack.sandbox.world import WorldError
from ranchstack.sandbox.world.charts.archives import our_chart
from ranchstack.sandbox.world.documents import Document
from tests.sandbox.world.fakes import SmallWorld

pytestmark = pytest.mark.anyio


async def offered(small: SmallWorld) -> dict[str, Document]:
    index = await small.client("releases.rancher.com").get("/server-charts/latest/index.yaml")
    return {entry["version"]: entry for entry in index.json()["entries"]["rancher"]}


async def test_earlier_versions_are_still_served(small: SmallWorld) -> None:
    for version in ("v2.13.8", "2.15.0"):
        await small.commands.assume({"dev": {"versions": {"rancher": version}}})
    entry = (await offered(small))["2.13.8"]
    content = (await small.client("releases.rancher.com").get(entry["urls"][0])).content
    assert hashlib.sha256(content).hexdigest() == entry["digest"]
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        assert {"rancher/Chart.yaml", "rancher/values.schema.json"} <= set(archive.getnames())


@pytest.mark.parametrize(
    ("rancher", "kubernetes", "ceiling"),
    [("2.15.0", "1.34.9", 37), ("2.12.1", "1.34.9", 34), ("2.8.15", None, 29), ("2.12.1", "v1.33.1+rke2r1", 35)],
)
async def test_the_kubernetes_version_limit_refuses_only_what_the_real_chart_would(
    small: SmallWorld, rancher: str, kubernetes: str | None, ceiling: int
) -> None:
    await small.commands.assume({"dev": {"versions": {"rancher": rancher, "kubernetes": kubernetes}}})
    assert (await offered(small))[rancher]["kubeVersion"] == f"< 1.{ceiling}.0-0"


async def test_real_charts_take_the_place_of_ours(small: SmallWorld, tmp_path: Path) -> None:
    charts = tmp_path / "charts"
    (charts / "checkout").mkdir(parents=True)
    (charts / "checkout/Chart.yaml").write_text("name: rancher\nversion: 2.15.0\n")
    (charts / "older.tgz").write_bytes(our_chart("rancher", "2.13.8").content)
    await small.commands.serve_charts(str(charts))
    assert (await offered(small)).keys() == {"2.15.0", "2.13.8"}
    assert (await small.client("traefik.github.io").get("/charts/traefik-39.0.9.tgz")).status_code == 200


async def test_a_folder_without_charts_is_refused(small: SmallWorld, tmp_path: Path) -> None:
    with pytest.raises(WorldError, match="contains no chart"):
        await small.commands.serve_charts(str(tmp_path))


async def test_a_repository_that_the_settings_name_serves_every_chart(small: SmallWorld) -> None:
    await small.commands.assume({"dev": {"rancher": {"repository": "https://charts.example.com/mirror/"}}})
    client = small.client("charts.example.com")
    entries = (await client.get("/mirror/index.yaml")).json()["entries"]
    assert {"rancher", "flux2"} <= entries.keys()
    assert (await client.get(entries["flux2"][0]["urls"][0])).status_code == 200
    assert (await client.get("/other/index.yaml")).status_code == 404


async def test_a_registry_that_the_settings_name_serves_charts_by_tag(small: SmallWorld) -> None:
    host = "123456789012.dkr.ecr.us-east-1.amazonaws.com"
    settings = {"versions": {"flux": "2.17.0"}, "gitops": {"local": {"flux": {"repository": f"oci://{host}/charts"}}}}
    await small.commands.assume({"dev": settings})
    client = small.client(host)
    (layer,) = (await client.get("/v2/charts/flux2/manifests/2.17.0")).json()["layers"]
    content = (await client.get(f"/v2/charts/flux2/blobs/{layer['digest']}")).content
    assert content == our_chart("flux2", "2.17.0").content
    for absent in ("/v2/charts/flux2/manifests/0.0.1", "/v2/other/flux2/manifests/2.17.0", "/charts/index.yaml"):
        assert (await client.get(absent)).status_code == 404


async def test_a_cluster_may_have_a_flux_chart_of_its_own(small: SmallWorld) -> None:
    await small.commands.assume({"dev": {"gitops": {"old": {"flux": {"generation": 1, "version": "1.12.0"}}}}})
    assert (await small.client("charts.fluxcd.io").get("/flux-1.12.0.tgz")).status_code == 200
