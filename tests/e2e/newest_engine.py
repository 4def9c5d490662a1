"""The split life cycle runs on the engine in RANCHSTACK_SANDBOX_ENGINE, below another project's uv.lock.

`make e2e-engine` names this file. No other target collects it, because the sandbox cannot install that engine.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from semver import VersionInfo

from tests.e2e.lifecycle import Lifecycle
from tests.support.bare_engine import BareEngine
from tests.support.settings import ROOT, sample

VARIABLE = "RANCHSTACK_SANDBOX_ENGINE"
PROGRAMS = ("pulumi", "pulumi-language-python", "pulumi-language-python-exec")
# The first version that looks for lock files.
OLDEST = VersionInfo(3, 227)


@pytest.fixture(scope="module", autouse=True)
def engine():
    fix = f"Set {VARIABLE} to the folder of a Pulumi download, {OLDEST} or later, such as ~/.pulumi/bin."
    if not os.environ.get(VARIABLE):
        pytest.exit(f"{VARIABLE} is not set. {fix}", returncode=2)
    folder = Path(os.environ[VARIABLE])
    if missing := [name for name in PROGRAMS if not (folder / name).is_file()]:
        pytest.exit(f"{folder} lacks {', '.join(missing)}. {fix}", returncode=2)
    printed = subprocess.check_output(
        [folder / "pulumi", "version"], env={"PULUMI_SKIP_UPDATE_CHECK": "true"}, text=True
    )
    if (version := VersionInfo.parse(printed.strip().removeprefix("v"))) < OLDEST:
        pytest.exit(f"{folder} holds Pulumi {version}. {fix}", returncode=2)
    return version


@pytest.fixture(scope="module", autouse=True)
def lock_file(tmp_path_factory):
    """Write a lock file above every project and every sandbox of this run."""
    path = tmp_path_factory.getbasetemp() / "uv.lock"
    path.write_text('version = 1\n\n[[package]]\nname = "shop"\nversion = "1.0"\n')
    yield path
    path.unlink()


def without_our_python(environ):
    return {name: value for name, value in environ.items() if name not in ("PULUMI_PYTHON_CMD", "RANCHSTACK_PYTHON")}


class TestBelowALockFile:
    @pytest.fixture
    def project(self, tmp_path):
        project = BareEngine(tmp_path, "import ranchstack", dev=sample())
        project.environ = without_our_python(project.environ)
        project.pulumi("stack", "init", "dev")
        return project

    def test_a_project_that_names_no_toolchain_fails_until_one_of_our_commands_has_run(self, project):
        (project.folder / "Pulumi.yaml").write_text("name: ranchstack\nruntime: python\n")
        assert "uv" in project.pulumi("preview", succeeds=False)
        [warning] = project.cli("preview", "dev")["layers"][0]["warnings"]
        assert "`toolchain: pip` was added" in warning
        project.pulumi("preview")

    def test_the_policy_pack_starts_when_it_is_installed_there(self, project, tmp_path):
        pack = shutil.copytree(ROOT / "policies", tmp_path / "site-packages" / "policies")
        assert "Policies:" in project.pulumi("preview", "--policy-pack", str(pack))


class TestSplitLayout(Lifecycle):
    environment = "staging"

    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def plain_pulumi(cls, lab, engine):
        """Run `pulumi` as a user does: with the Python on PATH, whose packages the engine lists."""

        def pulumi(*args, status=0):
            unset = ["env", "-u", "PULUMI_PYTHON_CMD", "-u", "RANCHSTACK_PYTHON"]
            return lab.cli("sandbox", "run", "--", *unset, "pulumi", "--non-interactive", *args, status=status)

        lab.pulumi = pulumi
        assert pulumi("version").stdout.strip() == f"v{engine}"
