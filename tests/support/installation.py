"""Installs ranchstack as users do, outside the checkout. Dependencies come from this environment, with no network."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

from .settings import ROOT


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
        Path(packages, "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
        installation.run("python", "-m", "pip", "install", *offline, "--ignore-installed", requirement)
        return installation

    @classmethod
    def of_wheel(cls, repository, folder):
        # With neither --sdist nor --wheel, build creates the wheel from the sdist.
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder / "dist", repository, cwd=folder)
        [wheel] = folder.glob("dist/*.whl")
        return cls.of(f"{wheel}[sandbox]", folder)

    def run(self, program, *args):
        environ = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environ["XDG_DATA_HOME"] = str(self.folder / "data")
        return run(self.folder / "venv" / "bin" / program, *args, cwd=self.folder, env=environ)


def commit_working_tree(folder):
    """Commit a copy of the working tree in `folder`, so that what is tested is what is about to be committed."""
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
