"""The JSON Schema and the settings page, which `make docs` writes from the models."""

import json
import runpy

import pytest
from jsonschema import Draft202012Validator

from ranchstack.program.config.project import read_yaml
from ranchstack.program.config.schema import FILE, file_schema
from tests.support.settings import ROOT, sample

SHIPPED = sorted(
    [*ROOT.glob("Pulumi.*.yaml"), *ROOT.glob("shared/*.yaml"), *ROOT.glob("examples/settings/Pulumi.*.yaml")]
)


@pytest.fixture(scope="module")
def editor():
    Draft202012Validator.check_schema(file_schema())
    return Draft202012Validator(file_schema())


def accepts(editor, **changes):
    return editor.is_valid({"config": {f"ranchstack:{key}": value for key, value in sample(**changes).items()}})


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_it_accepts_every_shipped_file(editor, path):
    assert [error.message for error in editor.iter_errors(read_yaml(path))] == []


def test_it_accepts_the_short_forms_that_the_models_do(editor):
    assert accepts(editor, cluster={"logAnalytics": True, "tags": {"cost": 7}, "systemPool": {"zones": [1, "2"]}})
    assert accepts(editor, downstream={"edge": {"extraArgs": {"kubelet": {"max-pods": 250}}}})


def test_it_accepts_partial_sections_templates_and_unset(editor):
    templates = {"downstream": {"a": {"nodes": {"kind": "ec2"}}}, "gitops": {"b": {"flux": {"branch": "main"}}}}
    clusters = {"apps": {"template": ["a"], "wave": "$unset", "bindings": {"deploy": "$unset"}}, "west": "$unset"}
    assert accepts(editor, templates=templates, downstream=clusters, backups="$unset", layout=None, include=["a.yaml"])


MISTAKES = {
    "name-in-a-template": {"templates": {"downstream": {"a": {"wvae": 1}}}},
    "section-of-templates": {"templates": {"cluster": {}}},
    "top-level-name": {"bakups": {}},
    "nested-name": {"rancher": {"hostnme": "a"}},
    "kind": {"cluster": {"kind": "eks"}},
    "unquoted-version": {"versions": {"kubernetes": 1.3}},
    "plain-secret": {"adminPassword": "in the open"},
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_it_marks_a_mistake(editor, mistake):
    assert not accepts(editor, **mistake)


def test_make_docs_has_been_run(capsys):
    runpy.run_path(str(ROOT / "docs" / "make_settings.py"), run_name="__main__")
    assert (ROOT / "docs" / "settings.md").read_text() == capsys.readouterr().out
    assert json.loads((ROOT / FILE).read_text()) == file_schema()
