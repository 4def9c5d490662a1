"""AKS with every option of a public cluster, then one `up` that changes all that can change in place."""

import ssl

import httpx
import pytest

from ranchstack.sandbox.world.azure.roles import ROLES
from tests.support.settings import example

CLUSTER = "ranchstack-dev"


@pytest.fixture(scope="module")
def lab(open_lab):
    lab = open_lab("dev", example("aks", versions={"kubernetes": "1.34"}))
    lab.run("up")
    return lab


def properties(lab, kind):
    return {found["name"]: found["properties"] for found in lab.azure(kind)}


def test_the_cluster_is_as_the_settings_say(lab):
    cluster = properties(lab, "managedClusters")[CLUSTER]
    assert cluster["fqdn"].startswith("platform-")
    assert sorted(cluster["apiServerAccessProfile"]["authorizedIPRanges"]) == ["198.51.100.7/32", "203.0.113.0/24"]
    assert cluster["aadProfile"]["adminGroupObjectIDs"] == lab.config["cluster"]["entra"]["adminGroupIds"]
    assert cluster["securityProfile"]["workloadIdentity"] == {"enabled": True}
    assert cluster["linuxProfile"] == {
        "adminUsername": "operator",
        "ssh": {"publicKeys": [{"keyData": lab.config["cluster"]["ssh"]["publicKey"]}]},
    }
    outputs = lab.outputs()
    assert outputs["oidcIssuerUrl"] == cluster["oidcIssuerProfile"]["issuerURL"]
    assert "kubelogin" not in outputs["kubeconfig"]
    for kind in ("resourceGroups", "virtualNetworks", "publicIPAddresses", "userAssignedIdentities", "managedClusters"):
        assert {tuple(sorted(found["tags"].items())) for found in lab.azure(kind)} == {
            (("costCentre", "4200"), ("team", "platform"))
        }


def test_pools_scale_by_themselves_in_their_zones(lab):
    pools = properties(lab, "agentPools")
    assert {
        name: (pool["mode"], sorted(pool["availabilityZones"]), pool["enableAutoScaling"], pool["maxCount"])
        for name, pool in pools.items()
    } == {"system": ("System", ["1", "2", "3"], True, 6), "batch": ("User", ["1"], True, 10)}
    assert pools["batch"]["nodeTaints"] == ["workload=batch:NoSchedule"]
    assert {pool["vnetSubnetID"] for pool in pools.values()} == {subnet["id"] for subnet in lab.azure("subnets")}


def test_the_kubelet_identity_may_pull(lab):
    kubelet = properties(lab, "managedClusters")[CLUSTER]["identityProfile"]["kubeletidentity"]["objectId"]
    (pull,) = (
        one for one in properties(lab, "roleAssignments").values() if ROLES["AcrPull"] in one["roleDefinitionId"]
    )
    assert (pull["principalId"], [pull["scope"]]) == (kubelet, lab.config["cluster"]["containerRegistryIds"])


def test_the_agent_and_its_rule_send_logs_to_one_workspace(lab):
    (workspace,), (rule,) = lab.azure("workspaces"), lab.azure("dataCollectionRules")
    (cluster,), (association,) = lab.azure("managedClusters"), lab.azure("dataCollectionRuleAssociations")
    assert workspace["properties"]["retentionInDays"] == 60
    agent = cluster["properties"]["addonProfiles"]["omsagent"]["config"]
    assert agent["logAnalyticsWorkspaceResourceID"] == workspace["id"]
    assert rule["properties"]["destinations"]["logAnalytics"][0]["workspaceResourceId"] == workspace["id"]
    assert association["id"].startswith(cluster["id"])
    assert association["properties"]["dataCollectionRuleId"] == rule["id"]


def test_pools_version_and_controller_change_under_a_running_rancher(lab):
    assert lab.get(CLUSTER, "traefik", "deployment", "traefik")["spec"]["replicas"] == 3
    before = lab.outputs()
    autoscale(lab, "batch", 7)
    lab.change(
        policyExemptions=[
            *lab.config["policyExemptions"],
            {"rule": "no-end-of-life", "reason": "This is the test of ingress-nginx."},
        ],
        versions={"kubernetes": "1.35", "traefik": None, "ingressNginx": "4.15.1"},
        cluster={
            "systemPool": {"vmSize": "Standard_D8s_v5"},
            "ingress": {
                "controller": "ingress-nginx",
                "repository": "oci://registry.example.com/charts",
                # With this policy only the right probe path lets Rancher's host answer.
                "values": {"deployment.replicas": None, "controller.service.externalTrafficPolicy": "Cluster"},
            },
        },
    )
    lab.run("up", "--allow", "no-backup:kubernetes")

    pools, outputs = properties(lab, "agentPools"), lab.outputs()
    assert {name: pool["currentOrchestratorVersion"] for name, pool in pools.items()} == dict.fromkeys(
        ["system", "batch"], "1.35.3"
    )
    assert (pools["system"]["vmSize"], pools["batch"]["count"]) == ("Standard_D8s_v5", 7)
    for kept in ("clusterIdentifier", "ingressAddress", "rancherToken"):
        assert outputs[kept] == before[kept]
    assert lab.releases(CLUSTER, "traefik") == {}
    assert lab.releases(CLUSTER, "cattle-system")["rancher"]["version"] == 2
    assert lab.get(CLUSTER, "cattle-system", "ingress", "rancher")["spec"]["ingressClassName"] == "nginx"
    lab.assert_settled()


def autoscale(lab, pool, count):
    environ = lab.world.environ("dev")
    (path,) = (found["id"] for found in lab.azure("agentPools") if found["name"] == pool)
    trust = ssl.create_default_context(cafile=environ["SSL_CERT_FILE"])
    with httpx.Client(proxy=environ["HTTPS_PROXY"], verify=trust) as client:
        sign_in = f"https://login.microsoftonline.com/{environ['ARM_TENANT_ID']}/oauth2/v2.0/token"
        token = client.post(sign_in, data={"client_id": environ["ARM_CLIENT_ID"]}).json()["access_token"]
        client.patch(
            f"https://management.azure.com{path}",
            json={"properties": {"count": count}},
            headers={"Authorization": f"Bearer {token}"},
        ).raise_for_status()
