import httpx
import pytest

from ranchstack.sandbox.world.azure.entra_api import SERVER_ID
from ranchstack.sandbox.world.azure.roles import ROLES
from ranchstack.sandbox.world.documents import Document
from ranchstack.sandbox.world.kubernetes.api import SERVICES
from ranchstack.sandbox.world.kubernetes.load_balancers import passes_health_probe
from ranchstack.sandbox.world.kubernetes.mirror import published_address
from tests.sandbox.world.fakes import SmallWorld, api_of, install_traefik

pytestmark = pytest.mark.anyio

SUBSCRIPTION = "/subscriptions/aaaaaaaa-0000-0000-0000-000000000000"
GROUP, INGRESS_GROUP = f"{SUBSCRIPTION}/resourceGroups/main", f"{SUBSCRIPTION}/resourceGroups/main-ingress"
ADDRESS = f"{INGRESS_GROUP}/providers/Microsoft.Network/publicIPAddresses/ingress"
IDENTITY = f"{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/aks"
NETWORK = f"{GROUP}/providers/Microsoft.Network/virtualNetworks/net"
CLUSTER = f"{GROUP}/providers/Microsoft.ContainerService/managedClusters/aks"
CLUSTER_FIELDS = {"identity": {"type": "UserAssigned", "userAssignedIdentities": {IDENTITY: {}}}}
BALANCER = "service.beta.kubernetes.io/azure-load-balancer"
POOLS = {"agentPoolProfiles": [{"name": "system", "vnetSubnetID": f"{NETWORK}/subnets/nodes"}]}


async def signed_in(small: SmallWorld, environment: str) -> httpx.AsyncClient:
    await small.commands.assume({"dev": {"azure": {"subscriptionId": SUBSCRIPTION.rpartition("/")[2]}}})
    environ = await small.commands.environ(environment)
    answer = await small.client("login.microsoftonline.com").post(
        f"/{environ['ARM_TENANT_ID']}/oauth2/v2.0/token", data={"client_id": environ["ARM_CLIENT_ID"]}
    )
    client = small.client("management.azure.com")
    client.headers["Authorization"] = f"Bearer {answer.json()['access_token']}"
    return client


async def put(azure: httpx.AsyncClient, path: str, **fields: Document) -> Document:
    answer = await azure.put(path, json={"location": "eastus2", **fields})
    return dict(answer.raise_for_status().json()["properties"])


async def grant(azure: httpx.AsyncClient, principal: str, role: str, scope: str) -> None:
    properties = {"principalId": principal, "roleDefinitionId": f"/roles/{ROLES[role]}"}
    await put(azure, f"{scope}/providers/Microsoft.Authorization/roleAssignments/one", properties=properties)


@pytest.fixture
async def azure(small: SmallWorld) -> httpx.AsyncClient:
    client = await signed_in(small, "dev")
    for name in ("ContainerService", "ManagedIdentity", "Network"):
        await client.post(f"{SUBSCRIPTION}/providers/Microsoft.{name}/register")
    for path in (GROUP, INGRESS_GROUP, IDENTITY, ADDRESS, NETWORK, f"{NETWORK}/subnets/nodes"):
        await put(client, path)
    await put(client, CLUSTER, **CLUSTER_FIELDS, properties=POOLS)
    return client


async def test_credentials_work_in_their_own_subscription_only(small: SmallWorld) -> None:
    assert (await (await signed_in(small, "prod")).get(GROUP)).status_code == 403
    assert (await (await signed_in(small, "dev")).get(GROUP)).status_code == 404


@pytest.mark.parametrize(
    ("scope", "role", "allowed"),
    [
        (INGRESS_GROUP, "Network Contributor", True),
        (SUBSCRIPTION, "Contributor", True),
        (INGRESS_GROUP, "Reader", False),
        (ADDRESS, "Network Contributor", False),
        (GROUP, "Network Contributor", False),
    ],
)
async def test_a_service_gets_the_address_only_with_permissions_on_its_group(
    small: SmallWorld, azure: httpx.AsyncClient, scope: str, role: str, allowed: bool
) -> None:
    (api,) = map(api_of, small.servers.clusters)
    prefix = "service.beta.kubernetes.io/azure"
    install_traefik(api, {f"{prefix}-load-balancer-resource-group": "main-ingress", f"{prefix}-pip-name": "ingress"})
    await small.reconcile()
    assert "AuthorizationFailed" in api.warnings[0][1]

    await grant(azure, (await put(azure, IDENTITY))["principalId"], role, scope)
    await small.reconcile()
    address = (await put(azure, ADDRESS))["ipAddress"]
    assert published_address(api.objects[SERVICES, "traefik"]) == (address if allowed else "")


async def test_addresses_are_unique_and_stable(azure: httpx.AsyncClient) -> None:
    first, second, again = [(await put(azure, path))["ipAddress"] for path in (ADDRESS, f"{ADDRESS}2", ADDRESS)]
    assert first == again != second


async def test_an_update_keeps_the_cluster_and_a_rebuild_does_not(small: SmallWorld, azure: httpx.AsyncClient) -> None:
    async def after_put() -> tuple[str, str]:
        fqdn = (await put(azure, CLUSTER, **CLUSTER_FIELDS, properties=POOLS))["fqdn"]
        return fqdn, (await azure.post(f"{CLUSTER}/listClusterUserCredential")).text

    before = await after_put()
    assert await after_put() == before
    await azure.delete(CLUSTER)
    assert await small.commands.clusters() == {}
    assert not set(await after_put()) & set(before)


async def test_a_subnet_in_use_can_be_deleted_only_after_its_cluster(
    small: SmallWorld, azure: httpx.AsyncClient
) -> None:
    assert (await azure.delete(NETWORK)).json()["error"]["code"] == "InUseSubnetCannotBeDeleted"
    await azure.delete(GROUP)
    assert [resource["id"] for resource in await small.commands.azure_resources()] == [INGRESS_GROUP, ADDRESS]
    assert await small.commands.clusters() == {}


async def test_an_internal_address_needs_permissions_on_the_subnet(small: SmallWorld, azure: httpx.AsyncClient) -> None:
    (api,) = map(api_of, small.servers.clusters)
    install_traefik(api, {f"{BALANCER}-internal": "true", f"{BALANCER}-ipv4": "10.1.0.9"})
    await small.reconcile()
    assert "subnets/read" in api.warnings[0][1]

    await grant(azure, (await put(azure, IDENTITY))["principalId"], "Network Contributor", NETWORK)
    await small.reconcile()
    assert published_address(api.objects[SERVICES, "traefik"]) == "10.1.0.9"


async def test_two_services_cannot_share_a_port_of_one_address(small: SmallWorld, azure: httpx.AsyncClient) -> None:
    (api,) = map(api_of, small.servers.clusters)
    await grant(azure, (await put(azure, IDENTITY))["principalId"], "Network Contributor", INGRESS_GROUP)
    claim = {f"{BALANCER}-resource-group": "main-ingress", "service.beta.kubernetes.io/azure-pip-name": "ingress"}
    for name in ("old", "new"):
        api.put(SERVICES, name, {"annotations": claim}, spec={"type": "LoadBalancer", "ports": [{"port": 443}]})
        await small.reconcile()
    assert [bool(published_address(api.objects[SERVICES, name])) for name in ("old", "new")] == [True, False]


@pytest.mark.parametrize(
    ("policy", "path", "passes"), [("Cluster", "/", False), ("Cluster", "/healthz", True), ("Local", "/", True)]
)
async def test_an_http_port_is_probed_by_path(policy: str, path: str, passes: bool) -> None:
    service = {
        "metadata": {"annotations": {f"{BALANCER}-health-probe-request-path": path}},
        "spec": {"externalTrafficPolicy": policy, "ports": [{"port": 80, "appProtocol": "http"}]},
    }
    assert passes_health_probe(service) == passes


async def test_a_pool_cannot_be_newer_than_its_control_plane(azure: httpx.AsyncClient) -> None:
    answer = await azure.put(f"{CLUSTER}/agentPools/more", json={"properties": {"orchestratorVersion": "1.36"}})
    assert answer.json()["error"]["code"] == "NodePoolMcVersionIncompatible"


async def test_without_local_accounts_only_an_admin_has_access(small: SmallWorld, azure: httpx.AsyncClient) -> None:
    entra = {"aadProfile": {"managed": True, "enableAzureRBAC": True}, "disableLocalAccounts": True}
    cluster = await put(azure, CLUSTER, **CLUSTER_FIELDS, properties={**POOLS, **entra})
    assert (await azure.post(f"{CLUSTER}/listClusterAdminCredential")).status_code == 400

    answer = await small.client("login.microsoftonline.com").post(
        f"/{cluster['aadProfile']['tenantID']}/oauth2/v2.0/token",
        data={"client_id": "stranger", "scope": f"{SERVER_ID}/.default"},
    )
    bearer = {"Authorization": f"Bearer {answer.json()['access_token']}"}
    assert (await small.client(cluster["fqdn"]).get("/api", headers=bearer)).json()["reason"] == "Forbidden"


async def test_a_resource_provider_must_be_registered_first(azure: httpx.AsyncClient) -> None:
    workspace = f"{GROUP}/providers/Microsoft.OperationalInsights/workspaces/logs"
    assert "MissingSubscriptionRegistration" in (await azure.put(workspace, json={})).text
    await azure.post(f"{SUBSCRIPTION}/providers/Microsoft.OperationalInsights/register")
    assert (await azure.put(workspace, json={})).status_code == 201
