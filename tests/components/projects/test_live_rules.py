"""Holds projects against what a cluster has."""

import json

import pytest

from ranchstack.components import ProjectHistory, ProjectSettings
from ranchstack.components.projects.live_rules import LiveRules
from ranchstack.components.projects.survey import survey
from ranchstack.program.health.symptoms import Verdict
from ranchstack.program.layers.projects.health import symptoms

pytestmark = pytest.mark.anyio

OWNER, ID = "platform/prod", "c-abcde:p-fghij"
OURS = {"ranchstack/owner": OWNER}
REFUSED = {"cattle.io/status": json.dumps({"Conditions": [{"Type": "ResourceQuotaValidated", "Status": "False"}]})}


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Rancher:
    """Answers with one project that has a quota of 10 pods, and with these annotations by namespace."""

    def __init__(self, namespaces, used="0", annotations=OURS):
        quota = {"limit": {"pods": "10", "type": "/v3/schemas/resourceQuotaLimit"}, "usedLimit": {"pods": used}}
        self._project = {"id": ID, "name": "Team", "annotations": annotations, "resourceQuota": quota}
        self._namespaces = [{"metadata": {"name": name, "annotations": own}} for name, own in namespaces.items()]

    async def find(self, collection, **filters):
        return [self._project]

    async def get(self, path):
        return {"items": self._namespaces}


def inside(pods):
    return {"field.cattle.io/projectId": ID, "field.cattle.io/resourceQuota": json.dumps({"limit": {"pods": pods}})}


async def rules(rancher, *, history=None, **edit):
    settings = {"quota": {"pods": 10}, "namespaceQuota": {"pods": 5}, "namespaces": {"web": {}}} | edit
    history = history or ProjectHistory(project_ids={"team": ID})
    live = await survey(rancher, "c-abcde")
    return LiveRules("projects.east", OWNER, {"team": ProjectSettings.model_validate(settings)}, history, live)


async def refused(rancher, **arguments):
    return {problem.setting: problem.message for problem in (await rules(rancher, **arguments)).problems()}


async def test_a_project_of_the_same_name_is_refused_unless_it_is_ours():
    found = await refused(Rancher({}, annotations={}), history=ProjectHistory())
    assert f"projects.east.project.team: {ID}" in found["projects.team"]
    assert await refused(Rancher({}), history=ProjectHistory()) == {}


@pytest.mark.parametrize("annotations", [{}, {"ranchstack/owner": "platform/dev"}])
async def test_someone_elses_namespace_is_refused_unless_it_is_adopted(annotations):
    rancher = Rancher({"web": annotations})
    assert "projects.east.namespace.web: web" in (await refused(rancher))["projects.team.namespaces.web"]
    assert await refused(rancher, history=ProjectHistory(project_ids={"team": ID}, adopted_namespaces=["web"])) == {}


async def test_a_namespace_that_would_go_with_its_project_is_refused_until_it_is_deployed():
    rancher = Rancher({"web": OURS | {"field.cattle.io/creatorId": "u-abc12"}})
    assert await refused(rancher, history=ProjectHistory(project_ids={"team": ID}, namespaces=["web"])) == {}
    found = await refused(rancher)
    assert "kubectl annotate namespace web field.cattle.io/creatorId-" in found["projects.team.namespaces.web"]


async def test_the_namespaces_that_members_created_count_against_the_quota():
    assert await refused(Rancher({"theirs": inside("5")})) == {}
    assert "(theirs)" in (await refused(Rancher({"theirs": inside("6")})))["projects.team.quota"]


@pytest.mark.parametrize(
    "annotations",
    [inside("99") | REFUSED, inside("many"), inside(["1"]), inside("1") | {"cattle.io/status": '{"Conditions": 7}'}],
    ids=["over the quota", "no number", "no text", "no conditions"],
)
async def test_no_member_can_block_a_run_with_a_namespace_that_got_no_quota(annotations):
    assert await refused(Rancher({"theirs": annotations})) == {}


async def test_a_new_limit_must_fit_every_namespace_at_its_usual_share():
    limits = {"quota": {"pods": 10, "secrets": 10}, "namespaceQuota": {"pods": 5, "secrets": 6}}
    rancher = Rancher({"web": OURS | inside("5"), "db": OURS | inside("5")})
    found = await refused(rancher, **limits, namespaces={"web": {}, "db": {"quota": {"secrets": 4}}})
    assert "fits 2 times" in found["projects.team.namespaceQuota"]


@pytest.mark.parametrize(("pods", "shrinking"), [(5, []), (4, ["team"])])
async def test_namespaces_go_first_where_the_quota_falls_below_what_is_used(pods, shrinking):
    found = await rules(
        Rancher({"web": OURS | inside("5")}, used="5"), quota={"pods": pods}, namespaceQuota={"pods": 1}
    )
    assert found.shrinking() == shrinking


async def test_health_names_what_is_missing_moved_or_without_its_quota():
    live = await survey(Rancher({"fine": inside("1"), "moved": {}, "starved": inside("99") | REFUSED}), "c-abcde")
    namespaces = dict.fromkeys(("fine", "moved", "starved", "gone"), "team")
    found = [(one.verdict, one.message) for one in symptoms(live, {"team": ID, "lost": "c-abcde:p-x"}, namespaces)]
    assert found == [
        (Verdict.DRIFTED, "Rancher has no project lost"),
        (Verdict.DRIFTED, "namespace moved is not in the project team"),
        (Verdict.FAILING, "namespace starved has not got its quota: it exceeds the project's"),
        (Verdict.DRIFTED, "namespace gone is missing or being deleted"),
    ]
