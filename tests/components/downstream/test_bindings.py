"""Tests which name each binding has in Rancher. A name that stays is a resource that stays."""

import pytest

from ranchstack.components import Binding, BindingHistory, Refused
from ranchstack.components.roles.binding_names import BindingTarget, choose_names, find_holders, grant
from ranchstack.components.roles.subjects import look_up

pytestmark = pytest.mark.anyio

CREATORS_BINDING = "creator-cluster-owner"
OWNERS = Binding(group="okta_group://platform", role="cluster-owner")
MEMBERS = Binding(group="okta_group://platform")
ADMIN = Binding(username="admin", role="cluster-owner")


async def cluster_with(stand_in, **bindings):
    cluster_id = (await stand_in.declare()).cluster_id
    for name, binding in bindings.items():
        body = {"clusterId": cluster_id, "roleTemplateId": binding.role, "groupPrincipalId": binding.group}
        await stand_in.api.send("POST", "/v3/clusterroletemplatebindings", body | {"name": name})
    return cluster_id


async def names(stand_in, cluster_id, bindings, **history):
    target = BindingTarget("cluster", cluster_id)
    holders = await find_holders(stand_in.api, target, bindings, await look_up(stand_in.api, bindings, "b"))
    return choose_names(bindings, holders, BindingHistory(**history), "b")


@pytest.mark.parametrize("grants", [None, {"old": grant(OWNERS)}], ids=["no record", "recorded"])
@pytest.mark.parametrize(
    ("bindings", "expected"),
    [
        ({"old": OWNERS}, {"old": "old"}),
        ({"new": OWNERS}, {"new": "old"}),
        ({"old": MEMBERS}, {"old": "old"}),
        ({"new": OWNERS, "old": MEMBERS}, {"new": "old", "old": "old-2"}),
    ],
    ids=["unchanged", "renamed", "another role", "renamed and its key reused"],
)
async def test_a_binding_keeps_its_name_when_its_key_changes(stand_in, grants, bindings, expected):
    assert await names(stand_in, await cluster_with(stand_in, old=OWNERS), bindings, grants=grants) == expected


async def test_a_renamed_binding_of_the_local_user_keeps_its_name(stand_in):
    cluster_id, api = await cluster_with(stand_in), stand_in.api
    user = await api.send("POST", "/v3/users", {"username": "ci", "password": "long enough to pass"})
    body = {"clusterId": cluster_id, "roleTemplateId": "cluster-member", "userId": user["id"], "name": "old"}
    await api.send("POST", "/v3/clusterroletemplatebindings", body)
    assert await names(stand_in, cluster_id, {"new": Binding(local_user="ci")}) == {"new": "old"}


def test_a_preview_that_rancher_does_not_answer_uses_the_record():
    history = BindingHistory(grants={"old": grant(OWNERS), CREATORS_BINDING: grant(ADMIN)})
    found = choose_names({"new": OWNERS, "admin": ADMIN, "more": MEMBERS}, None, history, "b")
    assert found == {"new": "old", "admin": CREATORS_BINDING, "more": "more"}


async def test_the_creator_needs_no_second_binding_unless_the_first_was_deleted(stand_in):
    bindings = {"owner": ADMIN, "member": Binding(username="admin")}
    expected = {"owner": CREATORS_BINDING, "member": "member"}
    assert await names(stand_in, None, bindings) == expected
    cluster_id = await cluster_with(stand_in)
    assert await names(stand_in, cluster_id, bindings) == expected
    await stand_in.api.send("DELETE", f"/v3/clusterroletemplatebindings/{cluster_id}:{CREATORS_BINDING}")
    found = await names(stand_in, cluster_id, bindings, grants={CREATORS_BINDING: grant(ADMIN)})
    assert found == {"owner": "owner", "member": "member"}


@pytest.mark.parametrize(("theirs", "grants"), [("crtb-x7k2p", None), ("from-terraform", {})])
async def test_someone_elses_binding_is_refused_unless_it_is_adopted(stand_in, theirs, grants):
    cluster_id = await cluster_with(stand_in, **{theirs: OWNERS})
    with pytest.raises(Refused) as refusal:
        await names(stand_in, cluster_id, {"platform": OWNERS}, grants=grants)
    [problem] = refusal.value.problems
    assert problem.setting == "b.platform" and theirs in problem.message
    found = await names(stand_in, cluster_id, {"platform": OWNERS}, grants=grants, adopted=["platform"])
    assert found == {"platform": "platform"}
