import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranchstack.components.kube.values import escaped, lookup, merge, normalise

KEYS = st.sampled_from("abc")
LEAVES = st.one_of(st.booleans(), st.integers(), st.text("xyz"), st.lists(st.text("true"), max_size=2))
TREES = st.dictionaries(
    KEYS, st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner, min_size=1), max_leaves=6)
)


def flat(tree, prefix=""):
    items = (
        flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        for key, value in tree.items()
    )
    return {path: value for item in items for path, value in item.items()}


@given(TREES)
def test_dotted_keys_and_booleans_as_text_give_the_nested_values(tree):
    typed = {path: str(value).lower() if isinstance(value, bool) else value for path, value in flat(tree).items()}
    assert normalise(typed) == normalise(tree) == tree


@given(TREES, TREES)
def test_in_a_merge_the_user_wins_and_nothing_unrelated_is_lost(ours, theirs):
    merged = merge(ours, theirs)
    assert all(lookup(merged, path) == value for path, value in flat(theirs).items())
    for path, value in flat(ours).items():
        if not any(f"{path}.".startswith(f"{over}.") or over.startswith(f"{path}.") for over in flat(theirs)):
            assert lookup(merged, path) == value


@pytest.mark.parametrize(
    "written",
    [
        {"ingress": {"extraAnnotations": {"nginx.ingress.kubernetes.io/ssl-redirect": "false"}}},
        {"ingress.extraAnnotations.nginx.ingress.kubernetes.io/ssl-redirect": False},
        {r"ingress.extraAnnotations.nginx\.ingress\.kubernetes\.io/ssl-redirect": "false"},
    ],
)
def test_an_annotation_keeps_its_dots_and_stays_text(written):
    assert normalise(written) == {
        "ingress": {"extraAnnotations": {"nginx.ingress.kubernetes.io/ssl-redirect": "false"}}
    }


@pytest.mark.parametrize("written", [{"a.b": 1, "a": {"b": 2}}, {"a": 1, "a.b": 2}, {"a.b": 2, "a": 1}])
def test_a_value_given_twice_is_refused(written):
    with pytest.raises(ValueError, match="given twice"):
        normalise(written)


@pytest.mark.parametrize(
    ("written", "named"),
    [
        ({"extraEnv[0].name": "CATTLE_TLS_MIN_VERSION"}, "extraEnv[0]"),
        ({"controller": {"tolerations[12]": {"key": "a"}}}, "controller.tolerations[12]"),
        ({"extraEnv.0.name": "A"}, "extraEnv.0"),
    ],
)
def test_a_key_that_indexes_a_list_is_refused_by_name(written, named):
    with pytest.raises(ValueError, match="indexes a list") as refusal:
        normalise(written)
    assert str(refusal.value).startswith(f"{named} ")


def test_ports_and_annotations_are_not_taken_for_indexes():
    assert normalise({"tcp.8080": "web/api:80", "podAnnotations.a[0]": "b"}) == {
        "tcp": {"8080": "web/api:80"},
        "podAnnotations": {"a[0]": "b"},
    }


def test_escaped_values_keep_their_dotted_keys_when_normalised_again():
    once = normalise({r"config.app\.ini": "x", "podAnnotations.example.com/team": "web"})
    assert normalise(escaped(once)) == {"config": {"app.ini": "x"}, "podAnnotations": {"example.com/team": "web"}}
