"""What counts as a difference between a manifest and a live object, before the API server has its say."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ranchstack.components.kube.manifest import objects_in
from ranchstack.probes.object_comparison import differing, expected, restored


def paths(declared, live, kind="Deployment", api_version="apps/v1"):
    """Both are YAML without the object's heading."""
    heading = f"apiVersion: {api_version}\nkind: {kind}\n"
    [declared], [live] = (objects_in(heading + text) for text in (declared, live))
    for one in (declared, live):
        one.setdefault("metadata", {})
    found = differing(expected(declared, live), live)
    return [".".join(str(step[1] if isinstance(step, tuple) else step) for step in path) for path in found]


@pytest.mark.parametrize(
    ("declared", "live"),
    [
        ("spec: {a: 1}", "spec: {a: 1, defaulted: 2}\nstatus: {b: 3}"),
        ("spec: {a: null, b: '', c: [], d: {}}", "spec: {a: 1, b: x, c: [1], d: {e: 1}}"),
        ("spec: {hostNetwork: false, delay: 0}", "spec: {}"),
        ("spec: {limits: {cpu: 0.5, memory: 1024Mi}}", "spec: {limits: {cpu: 500m, memory: 1Gi}}"),
        ("spec: {interval: 90m}", "spec: {interval: 1h30m0s}"),
        ("spec: {defaultMode: 0400, day: 2026-01-15}", "spec: {defaultMode: 256, day: '2026-01-15'}"),
        ("spec: {containers: [{name: a}]}", "spec: {containers: [{name: sidecar}, {name: a}]}"),
        ("spec: {caBundle: Cg==}", "spec: {caBundle: aW5qZWN0ZWQ=}"),
        ("status: {storedVersions: [a]}", "status: {storedVersions: [b]}"),
        ("spec: {a: 1}", "spec: {a: 1, replicas: 5}"),
        ("aggregationRule: {a: 1}\nrules: [{verbs: [get]}]", "aggregationRule: {a: 1}\nrules: [{verbs: [list]}]"),
        (
            "metadata: {labels: {app.kubernetes.io/managed-by: chart}}",
            "metadata: {labels: {app.kubernetes.io/managed-by: Helm}}",
        ),
    ],
)
def test_what_a_cluster_does_by_itself_is_no_difference(declared, live):
    assert paths(declared, live) == []


@pytest.mark.parametrize(
    ("declared", "live", "path"),
    [
        ("spec: {replicas: 3}", "spec: {replicas: 0}", "spec.replicas"),
        ("spec: {replicas: 0}", "spec: {replicas: 1}", "spec.replicas"),
        ("spec: {a: 1}", "spec: {a: 1, replicas: 0}", "spec.replicas"),
        ("spec: {a: 1}", "spec: {a: 1, paused: true}", "spec.paused"),
        ("spec: {privileged: false}", "spec: {privileged: true}", "spec.privileged"),
        ("spec: {limits: {memory: 1Gi}}", "spec: {limits: {memory: 1G}}", "spec.limits.memory"),
        ("spec: {tag: '1.10'}", "spec: {tag: '1.1'}", "spec.tag"),
        ("spec: {args: [a, b]}", "spec: {args: [b, a]}", "spec.args"),
        ("spec: {env: [{name: A}, {name: B}]}", "spec: {env: [{name: B}]}", "spec.env.A"),
        ("spec: {rules: [{host: a}]}", "spec: {rules: [{host: b}]}", "spec.rules.0.host"),
        ("subjects: [{name: a, kind: User}]", "subjects: [{name: a, kind: User}, {name: b, kind: User}]", "subjects"),
        ("metadata: {labels: {app: a}}", "metadata: {}", "metadata.labels.app"),
    ],
)
def test_a_declared_value_that_was_changed_is_one(declared, live, path):
    assert paths(declared, live) == [path]


def test_a_secret_is_compared_by_what_the_server_stores():
    assert paths("stringData: {a: text}", "data: {a: dGV4dA==}", "Secret", "v1") == []
    assert paths("stringData: {a: other}", "data: {a: dGV4dA==}", "Secret", "v1") == ["data.a"]


def test_a_flux_object_is_suspended_only_if_its_manifest_says_so():
    flux, live = ("Kustomization", "kustomize.toolkit.fluxcd.io/v1"), "spec: {path: a, suspend: true}"
    assert paths("spec: {path: a}", live, *flux) == ["spec.suspend"]
    assert paths(live, live, *flux) == []


def test_a_tag_that_was_added_to_a_source_is_taken_away_again():
    wanted, live = {"spec": {"ref": {"branch": "main"}}}, {"spec": {"ref": {"branch": "main", "tag": "v1"}}}
    assert restored(live, wanted, list(differing(wanted, live))) == wanted
    assert paths("spec: {ref: {branch: main, tag: ''}}", "spec: {ref: {branch: main}}") == []


def test_a_webhooks_selector_is_left_to_aks_only_where_aks_has_written_it():
    declared = "webhooks: [{name: a, namespaceSelector: {matchExpressions: [{key: ours}]}}]"
    live = "webhooks: [{name: a, namespaceSelector: {matchExpressions: [{key: ours}, {key: control-plane}]}}]\n"
    kind = ("ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1")
    assert paths(declared, live + "metadata: {managedFields: [{manager: admissionsenforcer}]}", *kind) == []
    assert paths(declared, live + "metadata: {managedFields: [{manager: kubectl-edit}]}", *kind) != []


_KEYS = st.sampled_from(["name", "a", "b"])
_VALUES = st.recursive(
    st.sampled_from([None, "", "x", "y", 0, 1, True, False]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.dictionaries(_KEYS, _VALUES), st.dictionaries(_KEYS, _VALUES))
def test_restoring_the_differences_leaves_none_and_keeps_what_is_not_declared(wanted, live):
    live["added"] = "by a controller"
    before = copy.deepcopy(live)
    repaired = restored(live, wanted, list(differing(wanted, live)))
    assert list(differing(wanted, repaired)) == []
    assert (repaired["added"], live) == ("by a controller", before)
