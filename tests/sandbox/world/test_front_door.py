import asyncio

import httpx
import pytest

from ranchstack.sandbox.world import FailingRequests, LateApi, StuckPod, WorldError
from ranchstack.sandbox.world.kubernetes.api import INGRESSES, SERVICES
from ranchstack.sandbox.world.kubernetes.mirror import published_address
from tests.sandbox.world.fakes import HOST, SmallWorld, start_rancher_pod

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("url", ["https://elsewhere.invalid", "https://amazonaws.com.invalid", f"https://{HOST}:8443"])
async def test_unknown_hosts_are_refused(small: SmallWorld, url: str) -> None:
    await small.install_rancher(await small.cluster())
    with pytest.raises(httpx.ProxyError, match="403"):
        await small.client(HOST).get(url)


async def test_plain_http_is_refused(small: SmallWorld) -> None:
    assert (await small.client(HOST).get("http://elsewhere.invalid")).status_code == 403


async def test_an_assumed_host_is_unreachable_until_it_has_an_ingress(small: SmallWorld) -> None:
    await small.commands.assume({"dev": {"rancher": {"hostname": HOST}}})
    with pytest.raises(httpx.ProxyError, match="502"):
        await small.client(HOST).get("/ping")
    await small.install_rancher(await small.cluster())
    assert (await small.client(HOST).get("/ping")).text == "pong"


async def test_the_address_answers_while_dns_is_withheld(small: SmallWorld) -> None:
    api = await small.cluster()
    await small.install_rancher(api)
    await small.commands.withhold(["dns"])
    address = published_address(api.objects[SERVICES, "traefik"])
    assert published_address(api.objects[INGRESSES, "rancher"]) == address

    with pytest.raises(httpx.ProxyError, match="502"):
        await small.client(HOST).get("/ping")
    # httpx cannot send another server name through a tunnel.
    reader, writer = await asyncio.open_connection("127.0.0.1", small.servers.front_door.port)
    writer.write(f"CONNECT {address}:443 HTTP/1.1\r\n\r\n".encode())
    await reader.readuntil(b"\r\n\r\n")
    await writer.start_tls(small.trust(), server_hostname=HOST)
    writer.write(f"GET /ping HTTP/1.1\r\nHost: {HOST}\r\nConnection: close\r\n\r\n".encode())
    assert (await reader.read()).endswith(b"pong")
    writer.close()


async def test_only_known_things_can_be_withheld(small: SmallWorld) -> None:
    with pytest.raises(WorldError, match="Cannot withhold keys"):
        await small.commands.withhold(["keys"])


async def test_a_class_that_no_controller_serves_gets_the_placeholder(small: SmallWorld) -> None:
    api = await small.cluster()
    await small.install_rancher(api)
    api.put(INGRESSES, "rancher", spec={**api.objects[INGRESSES, "rancher"]["spec"], "ingressClassName": "nginx"})
    await small.reconcile()
    with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        await small.client(HOST).get("/ping")


async def test_a_key_that_is_not_the_certificates_gets_the_placeholder(small: SmallWorld) -> None:
    api = await small.cluster()
    await small.install_rancher(api)
    api.secret("tls", {"tls.crt": small.rancher_ca.issue(HOST)[0], "tls.key": small.rancher_ca.issue(HOST)[1]})
    await small.reconcile()
    with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        await small.client(HOST).get("/ping")


async def test_other_hosts_get_404_and_unready_pods_503(small: SmallWorld) -> None:
    api = await small.cluster()
    small.servers.scenario.inject([StuckPod("default", "rancher")])
    await small.install_rancher(api)
    assert (await small.client(HOST).get("/ping")).status_code == 503
    assert (await small.client(HOST).get("/ping", headers={"Host": "other.example.com"})).status_code == 404
    await small.commands.faults([])
    await small.reconcile()
    assert (await small.client(HOST).get("/healthz")).status_code == 200


async def test_a_new_ca_is_served_only_after_a_restart(small: SmallWorld) -> None:
    api = await small.cluster()
    await small.install_rancher(api)
    api.secret("tls-ca", {"cacerts.pem": "renewed\n"})
    await small.reconcile()
    assert (await small.client(HOST).get("/cacerts")).text == small.rancher_ca.pem
    start_rancher_pod(api)
    await small.reconcile()
    assert (await small.client(HOST).get("/cacerts")).text == "renewed\n"


async def test_requests_fail_as_often_as_asked(small: SmallWorld) -> None:
    small.servers.scenario.inject([FailingRequests("traefik.*", "/charts/index", "GET", status=429, times=2)])
    client = small.client("traefik.github.io")
    assert (await client.get("/charts/traefik-39.0.9.tgz")).status_code == 200
    assert [(await client.get("/charts/index.yaml")).status_code for _ in range(3)] == [429, 429, 200]


async def test_a_late_api_counts_from_the_first_request(small: SmallWorld) -> None:
    small.servers.scenario.inject([LateApi("traefik.github.io", seconds=0.1)])
    statuses = []
    for _ in range(2):
        await asyncio.sleep(0.15)
        statuses.append((await small.client("traefik.github.io").get("/charts/index.yaml")).status_code)
    assert statuses == [503, 200]
