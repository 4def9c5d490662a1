"""`init` pins what it installed from, and never names ranchstack in a way that a package index could answer."""

from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from typer.testing import CliRunner

from ranchstack.cli.app import app
from ranchstack.cli.requirements import own_requirement

COMMIT = "0123456789abcdef0123456789abcdef01234567"
GIT = {"vcs_info": {"vcs": "git", "commit_id": COMMIT, "requested_revision": "main"}}


def parsed(text):
    return [Requirement(line) for line in text.splitlines() if line and not line.startswith("#")]


def test_a_new_project_has_pinned_requirements_and_a_readme(tmp_path):
    assert CliRunner().invoke(app, ["init", str(tmp_path / "shop")]).exit_code == 0
    ours, *others = parsed((tmp_path / "shop/requirements.txt").read_text())
    assert ours.name == "ranchstack" and ours.url
    assert {specifier.operator for other in others for specifier in other.specifier} == {"=="}
    assert Requirement(f"pulumi-rancher2=={version('pulumi-rancher2')}") in others
    assert "ranchstack" not in [other.name for other in others]
    readme = (tmp_path / "shop/README.md").read_text()
    assert readme.startswith("# shop\n")
    assert readme.count("ranchstack[sandbox]") == readme.count("ranchstack[sandbox] @ URL") == 1


@pytest.mark.parametrize("name", ["README.md", "requirements.txt"])
def test_the_users_own_file_is_kept(tmp_path, name):
    (tmp_path / name).write_text("mine")
    result = CliRunner().invoke(app, ["init", str(tmp_path)])
    assert (result.exit_code, (tmp_path / name).read_text()) == (0, "mine")
    assert f"Kept your own {name}." in result.stdout


@pytest.mark.parametrize(
    ("origin", "url"),
    [
        ({"url": "https://me:token@example.com:8443/r.git", **GIT}, f"git+https://example.com:8443/r.git@{COMMIT}"),
        ({"url": "https://token@example.com/r", **GIT}, f"git+https://example.com/r@{COMMIT}"),
        ({"url": "ssh://git@example.com/r", **GIT}, f"git+ssh://git@example.com/r@{COMMIT}"),
        (
            {"url": "https://example.com/r", "subdirectory": "tools", **GIT},
            f"git+https://example.com/r@{COMMIT}#subdirectory=tools",
        ),
        ({"url": "https://example.com/r.whl?signature=token", "archive_info": {}}, "https://example.com/r.whl"),
        ({"url": "file:///src/my%20clone", "dir_info": {"editable": True}}, "file:///src/my%20clone"),
    ],
)
def test_ranchstack_comes_from_its_source_without_credentials(origin, url):
    text = own_requirement(origin)
    assert [(one.name, one.url) for one in parsed(text)] == [("ranchstack", url)]
    assert "token" not in text


def test_an_unknown_source_gives_pip_nothing_to_look_up():
    assert parsed(own_requirement(None)) == []
