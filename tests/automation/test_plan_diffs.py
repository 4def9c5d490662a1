"""A step's old and new values."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ranchstack.automation.values import differences
from tests.support.engine_events import MASKED, RKE2, UNKNOWN, report_of, step_event

SECRET = "[secret]"


def diffs(old, new, *, outputs=None, named=None, exact=(), type_=RKE2):
    """Return an update's diffs as JSON has them. `named` and `exact` are what the provider says differs."""
    detailed = {path: {"diffKind": "update"} for path in exact}
    states = {"old": {"inputs": old, "outputs": outputs or old}, "new": {"inputs": new}}
    event = step_event("update", "downstream.apps.cluster", type_, diffs=named, detailedDiff=detailed, **states)
    [step] = json.loads(json.dumps(report_of(event).to_json()))["steps"]
    assert step["fields"] == list(dict.fromkeys(diff["path"] for diff in step["diffs"]))
    return [(diff["path"], diff["old"], diff["new"]) for diff in step["diffs"]]


def changes(old, new):
    return [(diff.path, diff.old, diff.new) for diff in differences(old, new)]


def test_only_the_argument_that_changes_is_shown_although_the_server_rewrote_the_rest():
    def config(pods):
        text = json.dumps({"cni": "canal", "kubelet-arg": ["event-qps=5", f"max-pods={pods}"]})
        return {"rkeConfig": {"machineGlobalConfig": text, "chartValues": '{"dns": {"local": true}}'}}

    rewritten = {
        "machineGlobalConfig": "cni: canal\nkubelet-arg:\n- event-qps=5\n- max-pods=150\n",
        "chartValues": "dns:\n  local: true\n",
        "machinePools": [],
        "additionalManifest": "",
    }
    expected = [("rkeConfig.machineGlobalConfig.kubelet-arg", "max-pods=150", "max-pods=15")]
    assert diffs(config(150), config(15), outputs={"rkeConfig": rewritten}, named=["rkeConfig"]) == expected
    # A refresh puts the server's form among the inputs too.
    assert diffs({"rkeConfig": rewritten}, config(15), named=["rkeConfig"]) == expected


def test_added_and_removed_keys_are_shown_and_what_the_server_normalises_is_not():
    old = {"rkeConfig": {"policy": "a: 1\n", "customCa": "", "extraArgs": {"v": "2"}, "__defaults": []}}
    new = {"rkeConfig": {"policy": "a: 1\n", "customCa": "", "extraArgs": {"max-pods": "15"}, "__defaults": ["x"]}}
    live = {"rkeConfig": {"policy": "a: 1\nmetadata: {creationTimestamp: null}\n", "customCa": MASKED}}
    assert diffs(old, new, outputs=live, named=["rkeConfig"]) == [
        ("rkeConfig.extraArgs.max-pods", None, "15"),
        ("rkeConfig.extraArgs.v", "2", None),
    ]


def test_an_input_that_the_provider_ignores_is_left_out():
    assert diffs({"a": 1, "b": 1}, {"a": 2, "b": 2}, named=["b"]) == [("b", 1, 2)]


@pytest.mark.parametrize("reported", [{"named": ["versioning"]}, {"exact": ["versioning.status"]}])
def test_the_live_value_is_old_where_a_refresh_changed_only_the_outputs(reported):
    wanted, live = {"versioning": {"status": "Enabled"}}, {"versioning": {"status": "Suspended", "mfa": "Disabled"}}
    assert diffs(wanted, wanted, outputs=live, **reported) == [("versioning.status", "Suspended", "Enabled")]


@pytest.mark.parametrize(
    ("inputs", "reported", "path"),
    [
        ({"data": MASKED}, {"exact": ['data["tls.crt"]']}, 'data["tls.crt"]'),
        ({"s3": {"region": "r", "key": MASKED}}, {"named": ["s3"]}, "s3.key"),
        ({"s3": {"id": MASKED, "key": MASKED}}, {"named": ["s3"]}, "s3"),
        ({"url": "https://robot:[secret]@git"}, {"named": ["url"]}, "url"),
        ({"apiUrl": "u", "tokenKey": MASKED}, {"type_": "pulumi:providers:rancher2"}, "tokenKey"),
    ],
)
def test_a_changed_secret_shows_as_changed(inputs, reported, path):
    assert diffs(inputs, inputs, **reported) == [(path, SECRET, SECRET)]


def test_only_the_secret_that_changed_is_shown_beside_other_changes():
    old, new = ({"values": {"replicas": count, "password": MASKED, "token": MASKED}} for count in (1, 2))
    assert diffs(old, new, named=["values"], exact=["values.replicas", "values.token"]) == [
        ("values.replicas", 1, 2),
        ("values.token", SECRET, SECRET),
    ]


MANIFEST = "kind: Secret\nmetadata: {name: pull}\nstringData: {password: hunter2}\n"
OTHER = "kind: ConfigMap\nmetadata: {name: plain}\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("hunter2", MASKED),
        (MASKED, "hunter2"),
        ({"auth": {"password": "hunter2"}}, MASKED),
        ("https://robot:hunter2@git", "https://robot:[secret]@git"),
        ("password: hunter2\n", "password: [secret]\n"),
        (MANIFEST, MANIFEST.replace("hunter2", "hunter22")),
        ("kind: HelmChart\nspec:\n  valuesContent: |\n    password: hunter2\n", "kind: HelmChart\n"),
        ([{"name": "DB_PASSWORD", "value": "hunter2"}], [{"name": "DB_PASSWORD", "value": "$(FROM_FILE)"}]),
        ([{"name": "DB_PASSWORD", "value": "hunter2"}], []),
        ("a: &a 1\nb: *a\nenv:\n- name: TOKEN\n  value: hunter2\n", "a: 1\n\tb\n"),
        ("http://bob:hunter2@proxy", "http://proxy"),
        (["v=2", "etcd-password=hunter2"], ["v=2"]),
        (MANIFEST, None),
        (MANIFEST, UNKNOWN),
        (MANIFEST, OTHER),
        (f"{OTHER}---\n{MANIFEST}", OTHER),
        (f"a: &a 1\nb: *a\n---\n{MANIFEST}", f"{OTHER}\n"),
        (MANIFEST, MANIFEST.replace("hunter2}", "hunter2} # a comment")),
    ],
)
def test_a_secret_is_not_leaked_by_the_other_side_of_its_diff(old, new):
    found = diffs({"value": old}, {"value": new}, named=["value"])
    assert SECRET in json.dumps(found)
    assert "hunter2" not in json.dumps(found)


def test_a_value_that_is_not_known_yet_says_so():
    assert diffs({"id": "c-1"}, {"id": UNKNOWN}, named=["id"]) == [("id", "c-1", "[known after up]")]


def test_an_empty_chart_value_differs_from_a_missing_one():
    new = {"replicas": 2, "tolerations": [], "securityContext": None}
    assert diffs({"values": {"replicas": 1}}, {"values": new}, named=["values"]) == [
        ("values.replicas", 1, 2),
        ("values.securityContext", None, "null"),
        ("values.tolerations", None, []),
    ]


def test_a_change_of_comments_alone_is_still_shown():
    assert diffs({"text": "a: 1\n# one\n"}, {"text": "a: 1\n# two\n"}, named=["text"]) == [("text", "# one", "# two")]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (["a", "b", "c"], ["new", "a", "b", "c"], [("x", None, "new")]),
        (["b=1", "c=1"], ["a=1", "b=2"], [("x", "b=1", "b=2"), ("x", "c=1", None), ("x", None, "a=1")]),
        (
            [{"name": "etcd", "count": 3}, {"name": "workers", "count": 2}],
            [{"name": "workers", "count": 5}],
            [("x[etcd]", {"name": "etcd", "count": 3}, None), ("x[workers].count", 2, 5)],
        ),
        ([{"name": "a"}, {"name": "b"}], [{"name": "b"}, {"name": "a"}], [("x", ["a", "b"], ["b", "a"])]),
        ([{"port": 80}], [{"port": 81}], [("x[0].port", 80, 81)]),
        (1, True, [("x", 1, True)]),
        ("#!/bin/sh\nstart\nend\n", "#!/bin/sh\nstop\nend\n", [("x", "start", "stop")]),
    ],
)
def test_lists_and_scripts_are_compared_item_by_item(old, new, expected):
    assert changes({"x": old}, {"x": new}) == expected


def test_a_document_that_would_explode_is_compared_as_lines():
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    assert changes(f"{bomb}z: 1\n", f"{bomb}z: 2\n") == [("", "z: 1", "z: 2")]
    deep = ["[" * 2000 + digit + "]" * 2000 for digit in "12"]
    assert changes(*deep) == [("", *deep)]


TEXTS = st.lists(st.sampled_from([*"ab1:-[]{}\"'#&*!\n ", ": ", "---\n", "!!int ", "[secret]"]), max_size=12).map(
    "".join
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b.c", "name"]), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(VALUES, VALUES)
def test_inputs_that_differ_always_give_a_diff(old, new):
    differ = json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True)
    assert bool(diffs({"x": old, "y": 1}, {"x": new, "y": 1})) is differ
