"""The real CLI runs against a stand-in for Pulumi Cloud, as a user whose default organization is a personal one."""

from contextlib import closing

import pytest

from ranchstack.automation import Project
from ranchstack.automation.pulumi_cli.backend import Backend
from ranchstack.automation.pulumi_cli.engine import Engine
from ranchstack.automation.scratch import edited_copy
from ranchstack.program.stacks import StackId
from tests.support.bare_engine import BareEngine
from tests.support.pulumi_cloud import USER, PulumiCloud
from tests.support.settings import sample, write_project, write_settings

PROGRAM = "import pulumi\npulumi.ComponentResource('test:index:Link', 'link')\n"


@pytest.fixture
def cloud():
    with closing(PulumiCloud()) as cloud:
        yield cloud


@pytest.fixture
def project(tmp_path, cloud):
    project = BareEngine(tmp_path, PROGRAM, dev=sample(), staging=sample("staging"))
    del project.environ["PULUMI_CONFIG_PASSPHRASE"]
    project.environ |= cloud.environ
    return project


def refusal(report):
    [problem] = report["problems"]
    return f"{problem['setting']}: {problem['message']}"


@pytest.mark.parametrize("own", [{}, {(USER, "dev"): None}, {(USER, "dev"): {"owner": USER}}])
def test_a_deployment_in_another_organization_is_neither_missed_nor_deployed_again(project, cloud, own):
    cloud.stacks = {("acme", "dev"): {"owner": "acme"}, **own}
    assert "ranchstack:organization: acme" in refusal(project.cli("up", "dev", "--yes", status=2))
    assert cloud.writes == []


def test_an_empty_stack_elsewhere_does_not_hide_the_deployed_one(project, cloud):
    cloud.stacks = {(USER, "dev"): {"owner": USER}, ("acme", "dev"): None, ("acme", "other"): {"owner": "acme"}}
    assert project.cli("output", "dev") == {"owner": USER}


def test_the_setting_chooses_whose_stacks_are_read_though_other_settings_are_broken(project, cloud):
    cloud.stacks = {("acme", "dev"): {"owner": "acme"}, (USER, "dev"): {"owner": USER}}
    write_project(project.folder, dev=sample(organization="acme", layout="broken"))
    assert project.cli("output", "dev") == {"owner": "acme"}


def test_an_included_file_may_name_the_organization_which_is_not_guessed_while_it_is_missing(project, cloud):
    cloud.stacks = {("acme", "dev"): {"owner": "acme"}, (USER, "dev"): {"owner": USER}}
    write_project(project.folder, dev=sample(include=["company.yaml"]))
    assert "company.yaml is not a file" in refusal(project.cli("output", "dev", status=2))
    write_settings(project.folder / "company.yaml", {"organization": "acme"})
    assert project.cli("output", "dev") == {"owner": "acme"}


def test_the_setting_chooses_where_stacks_are_created(project, cloud):
    cloud.stacks = {(USER, "dev"): {"owner": USER}}
    write_project(project.folder, dev=sample(organization="acme"))
    assert project.cli("create-stacks", "dev")["created"] == ["dev"]
    assert cloud.writes == ["POST /api/stacks/acme/ranchstack"]


def test_a_first_preview_needs_no_passphrase_and_writes_neither_a_stack_nor_a_key(project, cloud):
    before = (project.folder / "Pulumi.dev.yaml").read_text()
    [layer] = project.cli("preview", "dev", "--save-plan", "plan.json")["layers"]
    assert layer["changes"] == {"create": 1}
    assert (cloud.writes, (project.folder / "Pulumi.dev.yaml").read_text()) == ([], before)


def test_what_needs_the_stacks_key_is_refused_before_the_stack_exists(project, cloud):
    assert "secretsprovider: passphrase" in refusal(project.cli("preview", "staging", status=2))
    assert cloud.writes == []


def test_a_copy_of_a_state_can_be_refreshed_outside_its_organization(tmp_path):
    project, name = BareEngine(tmp_path, PROGRAM, dev=sample()), "acme/ranchstack/dev"
    provider = {"urn": "urn:pulumi:dev::ranchstack::pulumi:providers:pulumi::default", "id": "a", "custom": True}
    reference = {
        "urn": "urn:pulumi:dev::ranchstack::pulumi:pulumi:StackReference::outputs.dev",
        "id": name,
        "custom": True,
        "external": True,
        "inputs": {"name": name},
        "outputs": {"name": name},
        "provider": f"{provider['urn']}::a",
    }
    resources = [one | {"type": one["urn"].split("::")[2]} for one in (provider, reference)]
    backend = Backend(Project(project.folder), "dev", Engine(project.environ))
    backend.copy(StackId("dev"), {"version": 3, "deployment": {"resources": resources}}, "passphrase", {})
    with edited_copy(backend, StackId("dev"), lambda state: None, refresh=True) as variables:
        project.environ |= variables
        project.pulumi("preview", "--refresh", "--stack", "dev")
