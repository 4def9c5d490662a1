"""What users install, run outside the checkout. Dependencies are borrowed from this environment, with no network."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.settings import ROOT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=1200, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
    return done.stdout


@dataclass
class Installation:
    folder: Path

    @classmethod
    def of(cls, requirement, folder):
        installation = cls(folder)
        venv.create(folder / "venv", symlinks=True)
        packages = installation.run("python", "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
        # Python does not follow the .pth files of a folder that is added this way, so the checkout stays unseen.
        Path(packages, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
        installation.run("python", "-m", "pip", "install", *offline, "--ignore-installed", requirement)
        return installation

    def run(self, program, *args):
        environ = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environ["XDG_DATA_HOME"] = str(self.folder / "data")
        environ["RANCHSTACK_SANDBOX_DIR"] = str(self.folder / "sandboxes")
        return run(self.folder / "venv" / "bin" / program, *args, cwd=self.folder, env=environ)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that what is tested is what is about to be committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if name and os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    # Under a git hook, GIT_DIR and its like would point these commands at the checkout.
    environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Package"]):
        run(*git, *arguments, cwd=folder, env=environ)
    return folder


@pytest.fixture(scope="module")
def from_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    # With neither --sdist nor --wheel, build makes the wheel from the sdist.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder / "dist", repository, cwd=folder)
    [wheel] = folder.glob("dist/*.whl")
    return Installation.of(f"{wheel}[sandbox]", folder)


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


def test_the_demo_deploys(from_wheel):
    demo = from_wheel.folder / "data" / "ranchstack" / "demo"
    try:
        report = json.loads(from_wheel.run("ranchstack", "demo", "--json"))
        assert report["folder"] == str(demo)
        assert [layer["result"] for layer in report["layers"]] == ["succeeded"] * 5
        url = from_wheel.run("ranchstack", "-C", demo, "output", "staging", "rancherUrl", "--sandbox")
        assert url == "https://rancher.staging.example.com\n"
    finally:
        if demo.exists():
            from_wheel.run("ranchstack", "-C", demo, "sandbox", "down")
