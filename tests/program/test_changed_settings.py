"""Today's settings against those that a stack recorded."""

import json
from fnmatch import fnmatchcase

import pytest

from ranchstack.automation.graph import planned_resources
from ranchstack.automation.harmless import is_harmless
from ranchstack.components.effects import Effect
from ranchstack.program.effects import guard as guard
from ranchstack.program.outputs import APPLIED
from ranchstack.program.stacks import StackId
from tests.support.applied import PROD, changes, deployed, flux, load, nodes, on_aks, on_existing, on_rke2, refusals
from tests.support.settings import changed, example, needing_no_backups

POOLS, FLUX = "downstream.batch.nodes.pools", "gitops.apps.flux"
SERVERS = {"roles": ["etcd", "controlPlane"], "count": 3}
ACCOUNT = {"accountId": "123456789012"}
NO_BUCKET = {"backups": None, "backupAccessKey": None, "backupSecretKey": None}


def apps(**edit):
    return {"downstream": {"apps": edit}}


# The edit, the one setting that is refused, and the name of its consent if that is not the setting.
NEED_CONSENT = [
    (on_aks, nodes(pools={"servers": {"count": 1}}), f"{POOLS}.servers.count", None),
    (on_aks, nodes(pools={"workers": {"count": 3}}), f"{POOLS}.workers.count", None),
    (on_aks, nodes(pools={"workers": None, "big": {"roles": ["worker"]}}), f"{POOLS}.workers", None),
    (on_aks, nodes(subnets=[{"id": "subnet-01", "zone": "us-east-1a"}]), "downstream.batch.nodes.subnets", None),
    (on_aks, {"disposable": True}, "disposable", None),
    (on_aks, flux(path=None), f"{FLUX}.path", None),
    (on_aks, flux(branch="next"), f"{FLUX}.branch", None),
    (on_aks, flux(url="ssh://git@git.example.com/platform/other"), f"{FLUX}.url", None),
    (on_aks, flux(sync={"values": {"kustomization.spec.path": "elsewhere"}}), f"{FLUX}.path", None),
    (on_aks, {"gitops": {"apps": None}}, "gitops.apps", None),
    (on_aks, {"backups": {"retention": 1}}, "backups.retention", None),
    (on_aks, {"backups": {"intervalHours": 1}}, "backups.intervalHours", None),
    (on_aks, {"rancher": {"backup": {"intervalHours": 1}}}, "rancher.backup.intervalHours", None),
    (on_aks, flux(sync={"values": {"gitRepository.spec.ref.name": "refs/heads/dev"}}), f"{FLUX}.branch", None),
    (on_aks, flux(sync={"values": {"kustomization.spec.targetNamespace": "other"}}), f"{FLUX}.path", None),
    (on_aks, apps(auditLog={"maxSizeMb": 1}), "downstream.apps.auditLog.maxSizeMb", None),
    (lambda: changed(on_aks(), cluster={"entra": None}), {"cluster": {"entra": True}}, "cluster.entra", None),
    (on_aks, {"backups": {"oldVersionDays": 1}}, "backups.oldVersionDays", None),
    (on_aks, {"backups": {"bucket": "another"}}, "backups.bucket", None),
    (on_aks, {"backups": {"tokenStore": {"kind": "none"}}}, "backups.tokenStore.kind", "backups.tokenStore"),
    (on_aks, {"rancher": {"backup": {"retention": 2}}}, "rancher.backup.retention", None),
    (on_aks, {"rancher": {"backup": None}}, "rancher.backup", "rancher.backup.key"),
    (on_aks, {"cluster": {"userPools": {"jobs": None}}}, "cluster.userPools.jobs", "cluster.pool.jobs"),
    (on_aks, {"cluster": {"systemPool": {"maxCount": 4}}}, "cluster.systemPool.maxCount", None),
    (on_aks, {"cluster": {"location": "westus3"}}, "cluster.location", "cluster.aks"),
    (on_aks, {"cluster": {"logAnalytics": None}}, "cluster.logAnalytics", "cluster.logs"),
    (on_aks, {"cluster": {"logAnalytics": {"retentionDays": None}}}, "cluster.logAnalytics.retentionDays", None),
    (on_aks, {"cluster": {"internalLoadBalancer": True}}, "cluster.internalLoadBalancer", "cluster.ingress-address"),
    (on_aks, {"downstream": {"batch": None}}, "downstream.batch", "downstream.batch.cluster"),
    (on_rke2, {"backups": None}, "backups", "backups.bucket"),
    (on_rke2, {"cluster": {"network": {"singleNatGateway": True}}}, "cluster.network.singleNatGateway", None),
    (on_existing, NO_BUCKET, "backups", None),
    (on_existing, {"backups": {"folder": None}}, "backups.folder", None),
    (on_existing, {"backups": {"bucket": "other", "region": "eu-west-1", "endpoint": None}}, "backups.bucket", None),
    (on_existing, {"rancher": {"url": "https://other.example.com"}}, "rancher.url", None),
    (on_existing, apps(auditLog={"maxAgeDays": None}), "downstream.apps.auditLog.maxAgeDays", None),
    (on_existing, apps(ingress="none"), "downstream.apps.ingress", None),
]
CANNOT_CHANGE = [
    (on_aks, {"backups": {"region": "eu-west-1"}}, "backups.region"),
    (on_aks, nodes(pools={"servers": None, "masters": SERVERS}), "downstream.batch.nodes"),
    (on_aks, {"downstream": {"batch": {"nodes": None}}}, "downstream.batch.nodes.kind"),
    (on_aks, apps(kind="imported"), "downstream.apps.kind"),
    (on_aks, apps(network={"clusterCidr": "10.1.0.0/16"}), "downstream.apps.network.clusterCidr"),
    (on_aks, apps(network={"serviceCidr": "10.1.0.0/16"}), "downstream.apps.network.serviceCidr"),
    (on_aks, flux(namespace="elsewhere"), f"{FLUX}.namespace"),
    (on_aks, {"cluster": {"entra": None}}, "cluster.entra"),
    (on_aks, {"aws": {"accountId": "999999999999"}}, "aws.accountId"),
    (on_rke2, {"cluster": {"servers": {"count": 1}}}, "cluster.servers.count"),
    (on_rke2, {"cluster": {"servers": {"diskGib": 50}}}, "cluster.servers.diskGib"),
    (on_rke2, {"cluster": {"region": "eu-west-1"}}, "cluster.region"),
]
ROUTINE = [
    (on_aks, nodes(pools={"workers": {"count": 9}, "servers": {"count": 5}, "gpu": {"roles": ["worker"]}})),
    (on_aks, nodes(ami="ami-0fff", pools={"servers": {"roles": ["controlPlane", "etcd"]}})),
    (on_aks, {"backups": {"retention": 50, "oldVersionDays": 90, "intervalHours": 4}}),
    (on_aks, {"backups": {"intervalHours": 12}, "cluster": {"logAnalytics": {"workspaceLocation": "eastus2"}}}),
    (on_aks, flux(sync={"values": {"kustomizationlist": [{"spec": {"path": "more"}}]}})),
    (on_aks, {"downstream": {"edge": {}, "apps": {"bindings": None, "description": "New"}}}),
    (on_aks, {"rancher": {"replicas": 1}, "cluster": {"userPools": {"more": {}}, "systemPool": {"maxCount": 9}}}),
    (on_aks, flux(interval="1m", path="./clusters/prod/apps/", url="git@git.example.com:platform/fleet.git")),
    (on_aks, {"cluster": {"ingress": {"replicas": 1}, "tags": {"team": "a"}, "tier": "Premium"}}),
    # Each of these only writes out a default.
    (on_aks, {"backups": {"bucket": "ranchstack-prod-etcd-123456789012"}, "cluster": {"dnsPrefix": "ranchstack-prod"}}),
    (on_aks, {"backups": {"tokenStore": {"kind": "parameterStore", "region": "us-east-1"}}}),
    (on_aks, apps(ingress="ingress-nginx", network={"clusterDns": "10.43.0.10"})),
    (on_rke2, {"cluster": {"network": {"zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}}}),
    (on_rke2, {"cluster": {"servers": {"count": 5, "diskGib": 200, "instanceType": "m7i.xlarge"}}}),
    (on_existing, {"backups": {"tokenStore": {"kind": "parameterStore", "region": "us-east-1"}}, "aws": ACCOUNT}),
    (on_existing, apps(auditLog={"maxAgeDays": 0}, extraArgs={"kubelet": {"max-pods": 15}})),
]


@pytest.mark.parametrize(("base", "edit", "setting", "name"), NEED_CONSENT, ids=[case[2] for case in NEED_CONSENT])
def test_a_harmful_edit_needs_one_consent(tmp_path, base, edit, setting, name):
    found = changes(tmp_path, base(), **edit)
    assert refusals(found) == {setting: name or setting}
    assert refusals(found, name or setting) == {}


@pytest.mark.parametrize("disposable", [False, True])
@pytest.mark.parametrize(("base", "edit", "setting"), CANNOT_CHANGE, ids=[case[2] for case in CANNOT_CHANGE])
def test_what_cannot_change_is_refused_in_any_environment(tmp_path, base, edit, setting, disposable):
    assert refusals(changes(tmp_path, changed(base(), disposable=disposable), **edit), setting) == {setting: None}


@pytest.mark.parametrize(("base", "edit"), ROUTINE)
def test_a_routine_edit_needs_no_flag(tmp_path, base, edit):
    assert refusals(changes(tmp_path, base(), **edit)) == {}


def test_a_disposable_environment_needs_no_consent_until_the_file_protects_it(tmp_path):
    config, edit = changed(on_aks(), disposable=True), {"backups": {"retention": 1}}
    assert refusals(changes(tmp_path, config, **edit)) == {}
    assert refusals(changes(tmp_path, config, disposable=False)) == {}
    assert list(refusals(changes(tmp_path, config, disposable=False, **edit))) == ["backups.retention"]


def test_turning_disposable_on_is_no_consent_to_the_rest_of_the_edit(tmp_path):
    found = changes(tmp_path, on_aks(), disposable=True, cluster={"userPools": {"jobs": None}})
    assert refusals(found, "disposable") == {"cluster.userPools.jobs": "cluster.pool.jobs"}


def test_a_cluster_and_its_gitops_go_with_one_consent(tmp_path):
    found = changes(tmp_path, on_aks(), downstream={"apps": None}, gitops={"apps": None})
    assert set(refusals(found).values()) == {"downstream.apps.cluster"}


def test_the_downstream_stack_alone_guards_its_snapshots(tmp_path):
    config, stack = changed(on_existing(), layout="split"), StackId("prod", "downstream")
    assert refusals(changes(tmp_path, config, stack, **NO_BUCKET)) == {"backups": "backups"}
    assert list(refusals(changes(tmp_path, config, stack, backups={"retention": 2}))) == ["backups.retention"]


def test_a_new_bucket_may_be_in_another_region_while_the_tokens_stay(tmp_path):
    moved = {"region": "eu-west-1", "bucket": "in-europe"}
    assert refusals(changes(tmp_path, on_aks(), backups=moved), "backups.bucket") == {
        "backups.tokenStore.region": "backups.tokenStore.region"
    }
    moved["tokenStore"] = {"kind": "parameterStore", "region": "us-east-1"}
    assert refusals(changes(tmp_path, on_aks(), backups=moved), "backups.bucket") == {}


def test_moving_a_pinned_tag_on_is_routine(tmp_path):
    config = changed(on_aks(), **flux(sync={"values": {"gitRepository.spec.ref.tag": "v1"}}))
    assert refusals(changes(tmp_path, config, **flux(sync={"values": {"gitRepository.spec.ref.tag": "v2"}}))) == {}
    assert list(refusals(changes(tmp_path, config, **flux(sync=None)))) == [f"{FLUX}.branch"]


def test_a_refusal_gives_both_values_the_harm_and_the_way_out(tmp_path):
    found = changes(tmp_path, on_aks(), backups={"retention": 1, "region": "eu-west-1"})
    retention, region = map(str, guard.problems(found, ()))
    assert retention.startswith("backups.retention: going from 21 to 1 deletes the oldest snapshots")
    assert "`--allow backups.retention`" in retention
    assert region.startswith("backups.region: going from us-east-1 to eu-west-1 is not possible: a bucket cannot move")
    assert "Set it back, or" in region


def test_a_restart_is_put_in_words_under_the_clusters_step(tmp_path):
    [change] = changes(tmp_path, on_existing(), **apps(extraArgs={"kubelet": {"max-pods": 15}}))
    assert (change.effect, change.resource, change.consent) == (Effect.RESTART, "downstream.apps.cluster", None)
    assert change.words == "restarts RKE2 on every node, 20% of workers at a time"


def test_a_cluster_that_no_run_has_seen_with_nodes_changes_its_ranges_with_consent(tmp_path):
    outputs = deployed(load(tmp_path, on_aks())) | {"kubeconfigs": {}}
    edited = load(tmp_path, changed(on_aks(), **apps(network={"clusterCidr": "10.1.0.0/16"})))
    found, setting = guard.changes(edited, PROD, outputs, {}), "downstream.apps.network.clusterCidr"
    assert (refusals(found), refusals(found, setting)) == ({setting: setting}, {})


def test_a_further_kustomization_is_lost_only_with_consent(tmp_path):
    config = changed(on_aks(), **flux(sync={"values": {"kustomizationlist": [{"spec": {"path": "more"}}]}}))
    assert list(refusals(changes(tmp_path, config, **flux(sync=None)))) == [f"{FLUX}.path"]


@pytest.mark.parametrize(("path", "refused"), [("clusters/a", []), ("clusters/b", ["gitops.local.flux.path"])])
def test_the_move_to_flux_2_hides_no_other_path(tmp_path, path, refused):
    first = example("flux-v1", gitops={"local": {"flux": {"path": "clusters/a"}}})
    source = {key: first["gitops"]["local"]["flux"][key] for key in ("url", "knownHosts")}
    second = changed(first, versions={"flux": "2.18.3"}) | {"gitops": {"local": {"flux": source | {"path": path}}}}
    outputs = deployed(load(tmp_path, first))
    assert list(refusals(guard.changes(load(tmp_path, second), PROD, outputs, {}))) == refused


def test_from_1_36_naming_an_ingress_controller_needs_consent_and_the_upgrade_does_not(tmp_path):
    newer = {"versions": {"downstream": "v1.36.1+rke2r1", "rancher": "2.15.0"}}
    config = changed(on_existing(), **apps(ingress=None))
    assert refusals(changes(tmp_path, config, **newer)) == {}
    found = changes(tmp_path, changed(config, **newer), **apps(ingress="ingress-nginx"))
    assert list(refusals(found)) == ["downstream.apps.ingress"]


@pytest.mark.parametrize(("region", "refused"), [("us-east-1", []), ("eu-west-1", ["backups.tokenStore.region"])])
def test_a_first_bucket_moves_the_tokens_only_with_consent(tmp_path, region, refused):
    config = changed(on_rke2(), backups=None, downstream={"apps": {}}, versions={"downstream": "v1.34.9+rke2r1"})
    assert list(refusals(changes(tmp_path, config, backups={"region": region}))) == refused


def test_leaving_acme_is_no_consent_to_uninstall_cert_manager(tmp_path):
    found = changes(tmp_path, example("acme"), rancher={"tls": None})
    assert found and not any(fnmatchcase("rancher.cert-manager", one) for change in found for one in change.covers)


@pytest.mark.parametrize(
    ("base", "edit"),
    [
        (on_aks, {"disposable": True, **nodes(pools={"workers": None, "big": {"roles": ["worker"]}})}),
        (on_aks, {"cluster": {"userPools": None, "logAnalytics": None, "internalLoadBalancer": True}}),
        (on_aks, {"rancher": {"backup": None}}),
        (on_aks, {"backups": {"tokenStore": {"kind": "none"}}}),
        (on_rke2, {"backups": None, "cluster": {"network": {"singleNatGateway": True}}}),
        (on_aks, {"downstream": {"apps": None}, "gitops": None}),
        (lambda: example("flux-v1"), {"gitops": {"local": {"flux": {"stopped": True}}}}),
        (lambda: example("acme"), {"rancher": {"dns": {"record": False}}}),
        (lambda: example("acme"), {"rancher": {"tls": {"certManager": {"install": False}}}}),
        (lambda: changed(on_rke2(), disposable=True), {"disposable": False}),
    ],
)
def test_a_change_covers_every_resource_that_it_removes(tmp_path, base, edit):
    config = needing_no_backups(base())
    before, after = (planned_resources(load(tmp_path, one)) for one in (config, changed(config, **edit)))
    found, names = changes(tmp_path, config, **edit), {resource.name for resource in after}
    gone = [one.name for one in before if one.name not in names and not is_harmless(one.type, one.urn)]
    covers = [pattern for change in found for pattern in change.covers]
    assert [name for name in gone if not any(fnmatchcase(name, pattern) for pattern in covers)] == []
    assert {change.resource for change in found} <= {None, *names, *(one.name for one in before)}


def rewritten(outputs, old, new):
    assert old in json.dumps([entry["settings"] for entry in outputs[APPLIED.name]]).replace('\\"', '"')
    return outputs | {
        APPLIED.name: [{**entry, "settings": entry["settings"].replace(old, new)} for entry in outputs[APPLIED.name]]
    }


@pytest.mark.parametrize("recorded", ['"oldVersionDays":60,', ""], ids=["another default", "no such setting"])
def test_what_a_later_release_changes_is_not_the_users_edit(tmp_path, recorded):
    environment = load(tmp_path, on_aks())
    outputs = rewritten(deployed(environment), '"oldVersionDays":30,', recorded)
    assert guard.changes(environment, PROD, outputs, {}) == []


def test_the_record_holds_no_free_form_text(tmp_path):
    free = {"additionalManifest": "kind: canary", "extraArgs": {"kubelet": {"flag": "canary"}}, "description": "canary"}
    config = changed(on_aks(), rancher={"values": {"note": "canary"}}, **apps(**free))
    assert "canary" not in json.dumps(deployed(load(tmp_path, config))[APPLIED.name])


def test_the_record_of_500_clusters_that_are_alike_is_small(tmp_path):
    config = changed(on_existing(), downstream={f"edge-{number}": {} for number in range(499)})
    assert len(json.dumps(deployed(load(tmp_path, config))[APPLIED.name])) < 15_000
