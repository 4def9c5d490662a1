import pytest

from tests.support.checks import problems
from tests.support.settings import example

SETTING = "downstream.apps.auditLog.policy"
REFUSED = [
    ({"resources": [{"group": "apps/v1", "resources": ["deployments"]}]}, "rule 2 has the group 'apps/v1'"),
    ({"resources": [{"group": "Apps"}]}, "rule 2 has the group 'Apps'"),
    ({"resources": [{"group": "*"}]}, 'the group "*"'),
    ({"resources": [{"resourceNames": ["one"]}]}, "resourceNames without resources"),
    ({"resources": ["pods"]}, "must be a map"),
    ({"resources": {"group": "apps"}}, "resources of rule 2 must be a list"),
    ({"nonResourceURLs": ["healthz"]}, "Start it with /"),
    ({"nonResourceURLs": ["/api/*/watch"]}, "only at its end"),
    ({"nonResourceURLs": ["/healthz"], "namespaces": ["default"]}, "two rules"),
    ({"omitStages": ["ResponseCompleted"]}, "omits the stage 'ResponseCompleted'"),
    ({"verbs": "get"}, "verbs of rule 2 must be a list of texts"),
    ({"omitManagedFields": "yes"}, "must be true or false"),
    ({"verb": ["get"]}, "Did you mean verbs?"),
]
ACCEPTED = [
    {"resources": [{"group": "", "resources": ["pods/log"], "resourceNames": ["one"]}, {"group": "k8s.io"}]},
    {"nonResourceURLs": ["*", "/api*", "/"], "userGroups": ["system:authenticated"], "resources": []},
    {"omitStages": ["Panic"], "omitManagedFields": True, "namespaces": [""]},
]


def policy_with(rule):
    rules = [{"level": "None", "users": ["system:kube-proxy"]}, {"level": "Request", **rule}]
    return {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "metadata": {"name": "ours"}, "rules": rules}


def found(folder, rule, **versions):
    cluster = {"auditLog": {"policy": policy_with(rule)}}
    return problems(folder, example("imported", versions=versions, downstream={"apps": cluster}))


@pytest.mark.parametrize(("rule", "words"), REFUSED)
def test_a_policy_that_would_stop_the_api_server_or_log_the_wrong_thing_is_refused(tmp_path, rule, words):
    refused = found(tmp_path, rule, downstream="v1.34.9+rke2r1")
    assert refused.keys() == {SETTING}
    assert words in refused[SETTING]


@pytest.mark.parametrize("rule", ACCEPTED)
def test_a_valid_policy_passes(tmp_path, rule):
    assert found(tmp_path, rule, downstream="v1.34.9+rke2r1") == {}


def test_kubernetes_1_36_accepts_any_group(tmp_path):
    assert found(tmp_path, {"resources": [{"group": "*"}]}, downstream="v1.36.2+rke2r1", rancher="2.15.0") == {}
