from typing import Any

from hypothesis import given
from hypothesis import strategies as st

from ranchstack.sandbox.world.assumptions import read_assumptions
from ranchstack.sandbox.world.charts.repository import ChartRepository

KEYS = ("aws", "accountId", "versions", "rancher", "kubernetes", "downstream", "bindings", "userId", "gitops", "flux")
SETTINGS = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.sampled_from(["2.14", "v2.9-rc1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=10,
)


@given(SETTINGS)
def test_malformed_settings_still_give_a_usable_account(settings: Any) -> None:
    assumed = read_assumptions(settings)
    ChartRepository(34).offer(assumed.versions)
    assert len(assumed.aws_account) == 12


def test_valid_parts_are_read_beside_malformed_ones() -> None:
    assumed = read_assumptions(
        {
            "aws": {"accountId": 210987654321},
            "versions": {"rancher": "v2.14.3", "kubernetes": 1.3},
            "downstream": {"broken": [], "apps": {"bindings": {"deploy": {"userId": "u-abc12"}, "broken": None}}},
        }
    )
    assert (assumed.aws_account, assumed.versions, assumed.user_ids) == (
        "210987654321",
        {"rancher": "2.14.3"},
        ("u-abc12",),
    )


def test_users_in_global_bindings_and_projects_are_assumed_to_exist() -> None:
    assumed = read_assumptions(
        {
            "rancher": {"globalBindings": {"admins": {"username": "ada"}}},
            "projects": {"broken": 1, "shop": {"members": {"deploy": {"userId": "u-abc12"}}}},
        }
    )
    assert (assumed.usernames, assumed.user_ids) == (("ada",), ("u-abc12",))
