import json
from dataclasses import replace
from datetime import date

import pytest

from ranchstack.automation import Project
from ranchstack.automation.graph import planned_resources
from ranchstack.program.config.parsing import parse
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.cluster.aks import support
from tests.support.checks import checked, resources
from tests.support.settings import example, sample, write_project

GROUP = "/subscriptions/66666666-7777-8888-9999-000000000000/resourceGroups/shared/providers"
SUBNET = f"{GROUP}/Microsoft.Network/virtualNetworks/spoke/subnets/aks"
WORKSPACE = f"{GROUP}/Microsoft.OperationalInsights/workspaces/logs"


def config(**cluster):
    return example("aks", rancher=None, cluster=cluster)


def problems(settings):
    parsed = parse(settings, [])
    return {problem.setting: problem.message for problem in [*parsed.problems, *LAYERS["cluster"].validate(parsed)]}


@pytest.mark.parametrize(
    ("cluster", "setting", "words"),
    [
        ({"privateApi": True}, "authorizedIpRanges", "privateApi is set"),
        ({"authorizedIpRanges": ["10.1.0.0/16"]}, "authorizedIpRanges.0", "after NAT"),
        ({"authorizedIpRanges": []}, "authorizedIpRanges", "at least 1"),
        ({"userPools": {"system": {}}}, "userPools", "belongs to systemPool"),
        ({"userPools": {"big-memory": {}}}, "userPools.big-memory", "pool name"),
        ({"userPools": {"batch": {"minCount": 11}}}, "userPools.batch", "above maxCount"),
        ({"userPools": {"batch": {"taints": ["gpu"]}}}, "userPools.batch.taints.0", "team=data:NoSchedule"),
        ({"tier": "Free", "supportPlan": "AKSLongTermSupport"}, "supportPlan", "Set tier: Premium"),
        ({"maintenanceWindow": {"start": "2am"}}, "maintenanceWindow.start", "02:00"),
        ({"maintenanceWindow": {"hours": 2}}, "maintenanceWindow.hours", "4"),
        ({"systemPool": {"labels": {"team": "data science"}}}, "systemPool.labels.team", "a label's value"),
        ({"systemPool": {"labels": {"my team": "data"}}}, "systemPool.labels.my team", "a label's name"),
        ({"systemPool": {"minCount": 0}}, "systemPool.minCount", "1"),
        ({"zones": [4]}, "zones.0", "one of"),
        ({"dnsPrefix": "platform-"}, "dnsPrefix", "inner hyphens"),
        ({"containerRegistryIds": ["example.azurecr.io"]}, "containerRegistryIds.0", "resource id"),
        ({"logAnalytics": {"workspaceId": WORKSPACE}}, "logAnalytics", "for a new workspace"),
        ({"network": {"subnetId": SUBNET, "subnetCidr": "10.1.0.0/24"}}, "network", "for a new network"),
        ({"network": {"subnetId": SUBNET.replace("6666", "1111")}}, "network.subnetId", "outside subscription"),
        ({"network": {"serviceCidr": "10.0.0.0/29"}}, "network", "/28"),
        ({"network": {"subnetId": SUBNET}, "internalLoadBalancer": True}, "internalLoadBalancer", "Set address"),
        ({"internalLoadBalancer": {"address": "10.224.0.2"}}, "internalLoadBalancer", "10.224.0.4 to 10.224.3.254"),
        ({"entra": {"localAccounts": False, "azureRbac": False, "adminGroupIds": []}}, "entra", "nobody could"),
        ({"ingress": {"values": {"deployment.kind": "DaemonSet"}}}, "ingress", "values.deployment.kind"),
        ({"serviceAccounts": {"ci": {}}}, "serviceAccounts.ci.role", "is required"),
        ({"serviceAccounts": {"ci": {"role": "edit", "onlyIn": []}}}, "serviceAccounts.ci.onlyIn", "at least 1"),
    ],
)
def test_a_mistake_is_named_with_its_fix(cluster, setting, words):
    found = problems(config(**cluster))
    assert list(found) == [f"cluster.{setting}"]
    assert words in found[f"cluster.{setting}"]


def test_a_private_key_given_by_mistake_is_not_echoed():
    (message,) = problems(config(ssh={"publicKey": "canary"})).values()
    assert ".pub" in message
    assert "canary" not in message


def test_only_the_chosen_controller_needs_a_version():
    nginx = example("aks", versions={"traefik": None}, cluster={"ingress": {"controller": "ingress-nginx"}})
    assert list(problems(nginx)) == ["versions.ingressNginx"]


def test_a_pool_edit_cannot_reach_the_cluster(tmp_path):
    before = resources(tmp_path, config())
    after = resources(tmp_path, config(userPools={"batch": None, "analyticsone": {}, "analyticstwo": {}}))
    assert after["cluster.aks"] == before["cluster.aks"]
    assert {name for name, created in after.items() if created["protect"]} == {"cluster.aks", "cluster.logs"}
    pools = [created["inputs"] for name, created in after.items() if ".pool." in name]
    pools.append(after["cluster.aks"]["inputs"]["defaultNodePool"])
    names = {pool[key] for pool in pools for key in ("name", "temporaryNameForRotation")}
    assert len(names) == 6
    assert max(map(len, names)) <= 12
    assert not any("nodeCount" in pool for pool in pools)


def test_an_internal_ingress_takes_the_last_address_of_a_new_subnet(tmp_path):
    created = resources(tmp_path, config(internalLoadBalancer=True))
    assert "cluster.ingress-address" not in created
    assert "10.224.3.254" in created["cluster.ingress.traefik"]["inputs"]["values"]["service"]["annotations"].values()


def test_a_given_workspace_is_used_and_its_rule_lies_beside_it(tmp_path):
    given = {"workspaceId": WORKSPACE, "workspaceLocation": "westus2", "retentionDays": None}
    created = resources(tmp_path, config(logAnalytics=given))
    assert "cluster.logs" not in created
    assert created["cluster.aks"]["inputs"]["omsAgent"]["logAnalyticsWorkspaceId"] == WORKSPACE
    assert created["cluster.log-rule"]["inputs"]["location"] == "westus2"


@pytest.mark.parametrize(
    ("entra", "granted"),
    [({}, False), ({"localAccounts": False}, True), ({"localAccounts": False, "grantDeployer": False}, False)],
)
def test_the_deployer_becomes_an_admin_only_where_it_must_be(tmp_path, entra, granted):
    assert ("cluster.deployer-rights" in resources(tmp_path, config(entra=entra))) == granted


def test_a_given_dns_zone_comes_with_permissions_on_it_and_on_the_network(tmp_path):
    zone = f"{GROUP}/Microsoft.Network/privateDnsZones/privatelink.eastus2.azmk8s.io"
    private = config(privateApi={"dnsZoneId": zone}, authorizedIpRanges=None, network={"subnetId": SUBNET})
    grants = {
        (created["inputs"]["roleDefinitionName"], created["inputs"]["scope"])
        for name, created in resources(tmp_path, private).items()
        if name.endswith("-rights")
    }
    assert grants >= {("Private DNS Zone Contributor", zone), ("Network Contributor", SUBNET.rsplit("/", 2)[0])}


def test_secret_values_reach_the_chosen_chart_and_stay_secret(tmp_path):
    loaded = Project(write_project(tmp_path, dev=config())).load("dev")
    environment = replace(loaded, chart_secrets={"traefik": {"hub": {"token": "canary"}}})
    (release,) = (created for created in planned_resources(environment) if created.name == "cluster.ingress.traefik")
    assert release.to_json(show_secrets=True)["inputs"]["values"]["hub"] == {"token": "canary"}
    assert "canary" not in str(release.to_json(show_secrets=False))


@pytest.mark.parametrize(
    ("label", "refused"),
    [
        ("kubernetes.azure.com/fast-disk", True),
        ("kubernetes.io/role", True),
        ("topology.kubernetes.io/zone", True),
        ("node-role.kubernetes.io/worker", False),
        ("example.com/fast_disk", False),
    ],
)
def test_a_label_that_aks_reserves_is_refused(label, refused):
    found = problems(config(userPools={"fast": {"labels": {label: True}}}))
    assert list(found) == ([f"cluster.userPools.fast.labels.{label}"] if refused else [])


@pytest.mark.parametrize(
    ("zone", "location", "refused"),
    [
        ("privatelink.eus2.azmk8s.io", "eastus2", True),
        ("privatelink.westus2.azmk8s.io", "eastus2", True),
        ("aks.example.com", "eastus2", True),
        (f"{'a' * 33}.privatelink.eastus2.azmk8s.io", "eastus2", True),
        ("Team-01.privatelink.eastus2.azmk8s.io", "East US 2", False),
        ("privatelink.usgovvirginia.cx.aks.containerservice.azure.us", "usgovvirginia", False),
    ],
)
def test_a_private_zone_is_named_after_the_location(zone, location, refused):
    private = {"dnsZoneId": f"{GROUP}/Microsoft.Network/privateDnsZones/{zone}"}
    found = problems(config(privateApi=private, authorizedIpRanges=None, location=location))
    assert list(found) == (["cluster.privateApi.dnsZoneId"] if refused else [])


@pytest.mark.parametrize(
    ("version", "cluster", "day", "words"),
    [
        ("1.34.9", {}, "2026-11-30", None),
        ("1.34.9", {}, "2026-12-01", "1.34 ended on 2026-11-30"),
        ("1.34", {"tier": "Premium"}, "2026-12-01", None),
        ("1.34", {"tier": "Premium", "supportPlan": "KubernetesOfficial"}, "2026-12-01", "lasts until 2027-11-30"),
        ("1.34", {"tier": "Premium"}, "2027-12-01", "ended on 2027-11-30"),
        ("1.28", {}, "2026-12-01", "1.28 has ended"),
        ("1.50", {}, "2040-01-01", None),
    ],
)
def test_a_version_past_its_support_warns(monkeypatch, version, cluster, day, words):
    monkeypatch.setattr(support, "today", lambda: date.fromisoformat(day))
    settings = parse(example("aks", versions={"kubernetes": version}, cluster=cluster), []).settings
    assert [words in warning.message for warning in LAYERS["cluster"].warnings(settings)] == ([True] if words else [])


def test_the_samples_version_is_supported_and_the_one_before_is_not_refused(tmp_path):
    assert checked(tmp_path, config()).warnings == []
    report = checked(tmp_path, example("aks", rancher=None, versions={"kubernetes": "1.34.9"}))
    assert (report.ok, [warning.setting for warning in report.warnings]) == (True, ["versions.kubernetes"])


@pytest.mark.parametrize(("tier", "plan"), [("Standard", "KubernetesOfficial"), ("Premium", "AKSLongTermSupport")])
def test_the_premium_tier_comes_with_long_term_support(tmp_path, tier, plan):
    assert resources(tmp_path, config(tier=tier))["cluster.aks"]["inputs"]["supportPlan"] == plan


def test_a_maintenance_window_binds_the_node_images(tmp_path):
    created = resources(tmp_path, config(maintenanceWindow={"day": "Saturday", "utcOffset": "-05:00"}))
    assert created["cluster.aks"]["inputs"]["maintenanceWindowNodeOs"] == {
        "frequency": "Weekly",
        "interval": 1,
        "dayOfWeek": "Saturday",
        "startTime": "02:00",
        "duration": 4,
        "utcOffset": "-05:00",
    }


def test_the_provider_registers_only_what_the_cluster_uses(tmp_path, monkeypatch):
    monkeypatch.setenv("ARM_SKIP_PROVIDER_REGISTRATION", "true")
    provider = resources(tmp_path, config(logAnalytics=None))["cluster.azure"]["inputs"]
    assert (provider["resourceProviderRegistrations"], provider["skipProviderRegistration"]) == ("none", "false")
    assert json.loads(provider["resourceProvidersToRegisters"]) == [
        f"Microsoft.{name}" for name in ("Compute", "ContainerService", "ManagedIdentity", "Network")
    ]


@pytest.mark.parametrize(
    ("environment", "logs", "features"),
    [
        ("dev", True, {"resourceGroup": {"preventDeletionIfContainsResources": False}}),
        ("dev", None, {}),
        ("prod", True, {}),
    ],
)
def test_only_a_disposable_group_with_monitoring_goes_with_what_is_in_it(tmp_path, environment, logs, features):
    created = resources(tmp_path, sample(environment, promoteFrom=None, cluster={"logAnalytics": logs}))
    assert json.loads(created["cluster.azure"]["inputs"]["features"]) == features


def ingress_values(folder, controller, values):
    settings = sample(
        versions={"ingressNginx": "4.15.1"}, cluster={"ingress": {"controller": controller, "values": values}}
    )
    return resources(folder, settings)[f"cluster.ingress.{controller}"]["inputs"]["values"]


@pytest.mark.parametrize("controller", ["traefik", "ingress-nginx"])
def test_the_ingress_pods_keep_to_different_nodes_and_zones(tmp_path, controller):
    values = ingress_values(tmp_path, controller, {})
    assert [
        (one["topologyKey"], one["whenUnsatisfiable"], one["labelSelector"]["matchLabels"]["app.kubernetes.io/name"])
        for one in values.get("controller", values)["topologySpreadConstraints"]
    ] == [(key, "ScheduleAnyway", controller) for key in ("kubernetes.io/hostname", "topology.kubernetes.io/zone")]


def test_a_drain_takes_one_traefik_pod_at_a_time(tmp_path):
    values = ingress_values(tmp_path, "traefik", {})
    assert values["podDisruptionBudget"] == {"enabled": True, "maxUnavailable": 1}
    assert values["resources"] == {"requests": {"cpu": "100m", "memory": "128Mi"}}


def test_traefiks_defaults_give_way_to_values_that_they_would_contradict(tmp_path):
    values = ingress_values(
        tmp_path, "traefik", {"podDisruptionBudget.minAvailable": 1, "resources.limits.memory": "64Mi"}
    )
    assert values["podDisruptionBudget"] == {"enabled": True, "minAvailable": 1}
    assert values["resources"] == {"requests": {"cpu": "100m"}, "limits": {"memory": "64Mi"}}
