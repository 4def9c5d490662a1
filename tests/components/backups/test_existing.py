import subprocess
import sys

import pytest

from tests.support.checks import problems, resources
from tests.support.settings import example, write_project


@pytest.mark.parametrize(
    ("changes", "setting", "words"),
    [
        ({"backupSecretKey": None}, "backupSecretKey", "config set --secret"),
        ({"backups": {"endpoint": "http://s3.example.com"}}, "backups.endpoint", "HTTPS"),
        ({"backups": {"endpoint": "s3.example.com/snapshots"}}, "backups.endpoint", "no path"),
        ({"backups": {"endpoint": "snapshots.s3.example.com"}}, "backups", "bucket's name"),
        ({"backups": {"endpoint": None, "region": "auto"}}, "backups", "Set endpoint"),
        ({"backups": {"bucket": "etcd.example.com"}}, "backups.bucket", "Dots"),
        ({"backups": {"caFile": "absent.crt"}}, "backups.caFile", "cannot read"),
    ],
)
def test_one_mistake_is_one_problem(tmp_path, changes, setting, words):
    found = problems(tmp_path, example("existing-rancher", **changes))
    assert found.keys() == {setting}
    assert words in found[setting]


def test_the_endpoint_loses_its_scheme_and_environments_keep_apart(tmp_path):
    config = example("existing-rancher", backups={"endpoint": "https://S3.example.com/", "folder": None})
    s3 = resources(tmp_path, config)["downstream.apps.cluster"]["inputs"]["rkeConfig"]["etcd"]["s3Config"]
    assert (s3["endpoint"], s3["folder"]) == ("s3.example.com", "ranchstack-dev/apps/")


def test_no_cloud_sdk_is_loaded(tmp_path):
    write_project(tmp_path, dev=example("existing-rancher"))
    script = (
        "import pathlib, sys; from ranchstack.automation import Project, check;"
        "assert check(Project(pathlib.Path(sys.argv[1])), 'dev').ok;"
        "print(sorted({'pulumi_aws', 'pulumi_azure', 'botocore'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "[]\n"
