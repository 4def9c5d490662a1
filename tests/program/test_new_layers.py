"""A new layer or kind of cluster needs only its folder, a settings entry and one line in a list."""

import json
import os
import re
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from ranchstack.program import fingerprint
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.cluster import KINDS
from ranchstack.program.stacks import Part
from tests.support.settings import ROOT, changed, write_project
from tests.support.toy_source import TOYS, source_with_toys, toy_settings

MANAGEMENT_MODELS = "AksSettings|Rke2AwsSettings|ExistingClusterSettings"


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    source, project = source_with_toys(tmp_path_factory.mktemp("source")), tmp_path_factory.mktemp("project")

    def ask(**changes):
        write_project(project, dev=changed(toy_settings(), **changes))
        command, environ = [sys.executable, TOYS / "questions.py"], os.environ | {"PYTHONPATH": str(source)}
        done = subprocess.run(command, cwd=project, env=environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return ask


@pytest.fixture(scope="module")
def answers(ask):
    return ask()


def test_check_builds_both(answers):
    assert answers["problems"] == []
    assert {"cluster": "cluster", "rancher.rancher": "rancher", "toy.credential": "toy"}.items() <= answers[
        "resources"
    ].items()


def test_the_layer_gets_a_stack_after_the_one_that_it_needs(answers):
    assert list(answers["upstream"].items()) == [
        ("dev.cluster", []),
        ("dev.rancher", ["dev.cluster"]),
        ("dev.toy", ["dev.rancher"]),
    ]


def test_their_secret_outputs_are_secret(answers):
    assert {"toyPassword", "toyClusterKey"} <= set(answers["secret"])
    assert "toyVersion" not in answers["secret"]


def test_the_layers_version_is_promoted_and_guarded(answers):
    assert answers["promoted"] == {"toy": "1.0.0"}
    assert answers["downgrades"] == ["versions.toy"]


def test_the_layer_validates_its_settings(ask):
    assert ask(versions={"toy": None})["problems"] == ["versions.toy"]


@pytest.mark.parametrize(
    ("changes", "run"),
    [
        ({"toy": {"description": "Second"}}, ["dev.toy"]),
        ({"versions": {"toy": "1.0.1"}}, ["dev.toy"]),
        # It does not say what it reads, so it may read this.
        ({"rancher": {"replicas": 2}}, ["dev.rancher", "dev.toy"]),
        ({"versions": {"rancher": "2.14.4"}}, ["dev.rancher", "dev.toy"]),
    ],
)
def test_a_changed_layer_is_not_skipped(ask, answers, changes, run):
    now = ask(**changes)["fingerprints"]
    assert [stack for stack in now if now[stack] != answers["fingerprints"][stack]] == run


def test_other_code_asks_the_kind(ask, answers):
    on_aws = ask(cluster={"region": "eu-west-1"})
    assert (answers["storeRegion"], answers["unreachable"]) == (None, None)
    assert (on_aws["storeRegion"], on_aws["unreachable"]) == ("eu-west-1", "cluster.region")


def test_each_folder_is_listed_under_its_own_name():
    layers = ROOT / "ranchstack/program/layers"
    assert {file.parent.name for file in layers.glob("*/layer.py")} == set(LAYERS)
    assert {file.parent.name for file in layers.glob("cluster/*/kind.py")} == set(KINDS)
    assert [layer.name for layer in LAYERS.values()] == list(LAYERS)


def test_a_layer_needs_only_earlier_ones():
    order = list(LAYERS)
    for place, layer in enumerate(LAYERS.values()):
        assert {*layer.needs("local"), *layer.needs("apps")} <= set(order[:place])


def test_a_part_on_a_downstream_cluster_has_a_stack_that_can_be_removed_before_that_cluster():
    hosted = [
        layer for layer in LAYERS.values() if layer.per_cluster and Part(layer.name, "a").depends_on("downstream")
    ]
    assert hosted and all(layer.stack_per_cluster for layer in hosted)


def test_the_skip_covers_every_pulumi_sdk():
    required = (
        Requirement(line).name
        for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
    assert {name for name in required if name.startswith("pulumi")} <= set(fingerprint._PACKAGES)


def test_only_the_cluster_layer_compares_the_kind_of_a_cluster():
    comparison = re.compile(rf"cluster\.kind (==|!=|in |not in )|isinstance\(.*({MANAGEMENT_MODELS})")
    files = (file for folder in ("ranchstack", "components", "policies") for file in (ROOT / folder).rglob("*.py"))
    outside = (file for file in files if "layers/cluster/" not in file.as_posix())
    assert [str(file.relative_to(ROOT)) for file in outside if comparison.search(file.read_text())] == []
