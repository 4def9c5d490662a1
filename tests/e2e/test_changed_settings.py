"""Our program runs under the real engine. An existing bucket needs no provider, so no sandbox is started."""

import pytest
from ruamel.yaml import YAML

from tests.support.bare_engine import BareEngine
from tests.support.settings import needing_no_backups

BUCKET = {"kind": "existing", "bucket": "snapshots", "verify": False}
UP = ("up", "--stack", "prod", "--yes", "--skip-preview")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    config = needing_no_backups({"layout": "single", "backups": BUCKET})
    project = BareEngine(tmp_path_factory.mktemp("changed"), prod=config)
    project.pulumi("stack", "init", "prod")
    keys = [f"--secret=ranchstack:{name}=a-long-key" for name in ("backupAccessKey", "backupSecretKey")]
    project.pulumi("config", "set-all", *keys)
    project.pulumi(*UP)
    return project


def edit(project, **settings):
    file = project.folder / "Pulumi.prod.yaml"
    document = YAML().load(file)
    document["config"].update({f"ranchstack:{key}": value for key, value in settings.items()})
    YAML().dump(document, file)


def test_plain_pulumi_and_our_commands_refuse_the_same_edit(project):
    edit(project, backups=BUCKET | {"retention": 1}, disposable=True)
    printed = project.pulumi(*UP, succeeds=False)
    assert "backups.retention: going from 21 to 1" in printed and "RANCHSTACK_ALLOW=disposable" in printed
    problems = project.cli("up", "prod", "--yes", "--allow", "disposable", status=2)["problems"]
    assert [problem["setting"] for problem in problems] == ["backups.retention"]


def test_a_consented_change_is_recorded_and_asked_for_only_once(project):
    edit(project, backups=BUCKET | {"retention": 2}, disposable=False)
    project.environ["RANCHSTACK_ALLOW"] = "backups.retention"
    project.pulumi(*UP)
    del project.environ["RANCHSTACK_ALLOW"]
    edit(project, backups=BUCKET | {"retention": 3})
    project.pulumi(*UP)
