"""What users install has every file, and works outside the checkout. test_demo.py deploys with it."""

import json
import os
from pathlib import Path

import pytest

from tests.support.installation import Installation, commit_working_tree, run


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return commit_working_tree(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="module")
def from_wheel(repository, tmp_path_factory):
    return Installation.of_wheel(repository, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    return Installation.of(f"git+{repository.as_uri()}", tmp_path_factory.mktemp("git"))


@pytest.fixture(params=["from_wheel", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


def test_it_installs_one_name_with_every_file(installed, repository):
    package = Path(installed.run("python", "-c", "import ranchstack; print(ranchstack.__file__)").strip()).parent
    assert package.is_relative_to(installed.folder)
    assert [path.name for path in package.parent.iterdir() if path.is_dir() and not path.suffix] == ["ranchstack"]
    assert contents(package) == contents(repository / "ranchstack")
    assert os.access(package / "program" / "python.sh", os.X_OK)


def contents(package):
    return {
        Path(folder, name).relative_to(package): Path(folder, name).read_bytes()
        for folder, _, names in os.walk(package, followlinks=True)
        for name in names
        if not name.endswith(".pyc")
    }


def test_a_new_project_passes_its_check(installed):
    installed.run("ranchstack", "init", "platform")
    report = json.loads(installed.run("ranchstack", "-C", "platform", "check", "dev", "--json"))
    assert report["ok"]
    assert {one["layer"] for one in report["resources"]} >= {"backups", "cluster", "rancher", "downstream", "gitops"}


def test_a_new_project_pins_the_commit_that_was_installed(from_git, repository):
    from_git.run("ranchstack", "init", "pinned")
    commit = run("git", "--git-dir", repository / ".git", "rev-parse", "HEAD").strip()
    lines = (from_git.folder / "pinned" / "requirements.txt").read_text().splitlines()
    assert f"ranchstack @ git+{repository.as_uri()}@{commit}" in lines
