"""A disposable, split environment with a Rancher of its own: projects through renewals, plans and plain `pulumi`."""

import pytest

from tests.support.rancher_requests import client, valid_tokens
from tests.support.settings import SECRET, on_existing_cluster
from tests.support.teams import PROJECT_ID, Teams, steps

GUID = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
ADMINS, DEVELOPERS = (f"azuread_group://{digit * 8}{GUID[8:]}" for digit in "12")
pytestmark = pytest.mark.step


@pytest.fixture(scope="module")
def lab(open_lab):
    rancher = {
        "auth": {"kind": "entra", "tenantId": GUID, "applicationId": GUID},
        "globalBindings": {"admins": {"group": ADMINS, "role": "admin"}},
        "settings": {"kubeconfig-default-token-ttl-minutes": "720"},
    }
    shop = {
        "clusterLabels": {"tier": "prod"},
        "members": {"developers": {"group": DEVELOPERS}},
        "namespaces": {"web": {}, "old": {}, "older": {}},
    }
    more = {"downstream": {"apps": {"labels": {"tier": "prod"}}}, "projects": {"shop": shop}, "backups": None}
    lab = open_lab("dev", on_existing_cluster(layout="split", rancher=rancher, authClientSecret=SECRET, **more))
    lab.run("up")
    return lab


@pytest.fixture(scope="module")
def teams(lab):
    return Teams(lab)


def test_an_installed_rancher_signs_in_with_entra_and_an_rke2_cluster_has_its_project(lab, teams):
    assert teams.providers()["azuread"]["allowedPrincipalIds"] == [ADMINS]
    assert teams.one("provisioning.cattle.io.cluster")["metadata"]["labels"]["tier"] == "prod"
    assert teams.namespaces("apps")["web"]["annotations"][PROJECT_ID] == teams.project("apps", "shop")["id"]
    assert [token["ttl"] for token in valid_tokens(lab).values() if token.get("clusterId")] == [720 * 60_000]
    lab.assert_up_to_date()
    assert teams.report("access")["ok"]


def test_the_api_token_is_rotated_in_every_stack_that_has_it(lab):
    old = lab.outputs()["rancherToken"].partition(":")[0]
    assert lab.rotate("api-token")["rancher.api-token"]["phase"] == "rotated"
    assert old not in valid_tokens(lab)
    assert steps(lab.run("drift")) == {}


def test_with_every_token_deleted_drift_works_and_up_renews_them(lab, teams):
    outputs = lab.outputs()
    own = outputs["rancherToken"].partition(":")[0]
    with client(lab, outputs) as rancher:
        for name in sorted(valid_tokens(lab), key=own.__eq__):
            rancher.delete(f"/v3/tokens/{name}")
    assert steps(lab.run("drift")) == {}
    lab.change(projects={"shop": {"members": {"developers": {"role": "read-only"}}}})
    lab.run("up")
    assert teams.members("apps", "shop") == {(DEVELOPERS, "read-only")}


def test_renaming_a_members_key_changes_nothing(lab):
    lab.change(
        projects={"shop": {"members": {"developers": None, "readers": {"group": DEVELOPERS, "role": "read-only"}}}}
    )
    assert steps(lab.run("up")) == {}


def test_a_saved_plan_deletes_a_namespace(lab, teams, tmp_path):
    lab.change(projects={"shop": {"namespaces": {"old": None}}})
    consent = "--allow", "projects.shop.namespaces.old"
    planned = lab.run("preview", "--save-plan", str(tmp_path / "plan"), *consent)
    assert steps(planned).keys() == {"delete projects.apps.namespace.old"}
    assert steps(lab.run("up", "--plan", str(tmp_path / "plan"), *consent)).keys() == steps(planned).keys()
    assert {"web", "old"} & teams.namespaces("apps").keys() == {"web"}


def test_plain_pulumi_wants_the_same_consent_and_leaves_the_namespace(lab, teams):
    lab.change(projects={"shop": {"namespaces": {"older": None}}})
    up = "up", "--yes", "--stack", "dev.projects.apps"
    assert "RANCHSTACK_ALLOW=projects.shop.namespaces.older" in lab.pulumi(*up, status=None).stdout
    lab.cli(
        "sandbox", "run", "--env", "dev", "--", "env", "RANCHSTACK_ALLOW=projects.shop.namespaces.older", "pulumi", *up
    )
    assert "older" in teams.namespaces("apps")


def test_a_cluster_is_removed_with_its_projects(lab, teams):
    lab.change(downstream={"apps": None, "edge": {"kind": "imported", "labels": {"tier": "prod"}}})
    lab.run("up")
    assert {one["name"] for one in lab.rancher("cluster")} == {"local", "edge"}
    assert teams.members("edge", "shop") == {(DEVELOPERS, "read-only")}


def test_destroy_keeps_the_namespaces_and_the_provider(lab):
    done = steps(lab.run("destroy"))
    assert {"forget projects.edge.namespace.web", "forget rancher.auth.entra"} <= done.keys()
    assert "delete rancher.roles.binding.admins" in done
