"""A run that leaves clusters out keeps what is theirs, and only that."""

import pytest

from ranchstack.program.ownership import divide, part_named
from ranchstack.program.scope import Scope, results_in, results_message
from ranchstack.program.stacks import Part

EAST, WEST = Part("downstream", "east"), Part("downstream", "west")


@pytest.mark.parametrize(
    ("name", "type_", "part"),
    [
        ("downstream.east", "ranchstack:index:Rke2Cluster", EAST),
        ("downstream.east.server-token.1", "aws:ssm/parameter:Parameter", EAST),
        ("downstream.east.rancher2", "pulumi:providers:rancher2", EAST),
        ("downstream.random", "ranchstack:index:Rke2Cluster", Part("downstream", "random")),
        ("downstream.random", "pulumi:providers:random", None),
        ("downstream.serverTokens.aws", "pulumi:providers:aws", None),
        ("backups.east.key", "aws:iam/accessKey:AccessKey", Part("backups")),
        ("outputs.prod.rancher", "pulumi:pulumi:StackReference", None),
    ],
)
def test_a_name_shows_its_part(name, type_, part):
    assert part_named(name, type_) == part


def test_outputs_are_divided_by_part_and_no_map_is_left_empty():
    both = {"serverTokens": {"east": [1], "west": [2], "gone": [3]}, "serverTokensKey": "arn", "mine": {"east": 1}}
    theirs = {"clusterIds": {"east": "c-1"}, "renewals": {"downstream.east.kubeconfig": "soon"}, "rancherUrl": "url"}
    others = {"clusterIds": {"west": "c-2"}, "deployTokens": {"west": "token"}, "fluxVersions": {"east": "2.18.3"}}
    outputs = both | theirs | others | {"clusterIds": {"east": "c-1", "west": "c-2"}}
    assert divide(outputs, {EAST, Part("rancher")}) == (both | theirs, both | others)


def test_a_scope_reaches_the_program_whole(monkeypatch):
    assert Scope.requested() is None
    scope = Scope(left_out=frozenset([EAST, Part("rancher")]), up_to_date=frozenset([EAST]), turn=frozenset([WEST]))
    for name, value in scope.as_variable().items():
        monkeypatch.setenv(name, value)
    assert Scope.requested() == scope
    assert not scope.may_delete


def test_the_scope_of_the_largest_environment_fits_in_a_variable():
    parts = frozenset(Part(layer, f"{number:063}") for layer in ("downstream", "gitops") for number in range(500))
    [text] = Scope(left_out=parts, turn=frozenset(list(parts)[:500])).as_variable().values()
    assert len(text) < 128 * 1024


def test_a_name_that_the_engine_masks_spoils_no_other_result():
    message = results_message({EAST: "done", WEST: "waiting"}).replace("east", "[secret]")
    assert results_in(message)[WEST] == "waiting"
    assert results_in("Checking that it works") is None
