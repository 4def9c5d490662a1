"""A project's sandbox consists of its servers, its Pulumi state and the copy of the project that is deployed."""

import hashlib
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from . import toolchain
from .environ import isolated_environ, with_uncached_helm_repository
from .environment_file import EnvironmentFile, OwnRancher
from .errors import SandboxError
from .locking import locked
from .orphans import stop_pulumi_processes
from .project_copy import ProjectCopy
from .vault import Vault
from .world import World


@dataclass(frozen=True)
class Rehearsal:
    """Says where and how to run a command so that it reaches only the sandbox."""

    folder: Path
    """This is the copy of the project."""
    environ: dict[str, str]
    """This is the command's whole environment. Add none of the caller's own variables to it."""


class Sandbox:
    """Controls the sandbox of the project in the folder `project`. The constructor starts and writes nothing."""

    def __init__(self, project: Path) -> None:
        self._project = project.resolve()
        root = os.environ.get("RANCHSTACK_SANDBOX_DIR") or platformdirs.user_state_path("ranchstack") / "sandboxes"
        self.folder = Path(root).resolve() / hashlib.sha256(os.fsencode(self._project)).hexdigest()[:12]
        self.world = World(self.folder / "world")
        self._backend, self._pulumi_home = self.folder / "backend", self.folder / "pulumi"
        # Outside the folder, which is removed while the lock is held.
        self._lock = self.folder.with_suffix(".lock")

    @property
    def running(self) -> bool:
        return self.world.running

    def up(self, report: Callable[[str], None], charts: Path | None = None) -> None:
        """Install and start whatever is missing. `charts` is a folder of real charts to serve in place of ours."""
        tools = toolchain.install(report)
        with locked(self._lock, report, "Waiting for another command that is using the sandbox."):
            if not self.running:
                if self._backend.exists():
                    report("The sandbox's servers had stopped, so what was deployed is lost. Starting clean.")
                self._remove()
                report("Starting the sandbox's servers.")
                self.folder.mkdir(mode=0o700)
            self.world.start(tools.bin, charts)

    def down(self) -> None:
        """Stop everything and delete what was deployed. The installed programs stay."""
        with locked(self._lock):
            self._remove()

    def rehearsal(self, environment: str | None) -> Rehearsal:
        """Bring the copy and the world up to date with the project, for one environment or for any."""
        with locked(self._lock):
            if not self.running:
                raise SandboxError("The sandbox is not running. Start it with `ranchstack sandbox up`.")
            vault = Vault(self.folder / "vault")
            copy = ProjectCopy(self._project, self.folder / "copy")
            environments = copy.read_environments(environment)
            copy.sync(environments.values())
            self.world.assume({name: file.assumptions for name, file in environments.items()})
            for name, file in environments.items():
                kubeconfig = self._kubeconfig(file, vault, start=environment in (None, name))
                rancher = self._rancher(file, vault, start=environment in (None, name))
                copy.write_environment(name, file.rehearsed(vault, kubeconfig, rancher))
            environ = self.world.environ(environment) | self._own_environ(vault)
            # Skip this for a program that only uses the components: its providers may read the user's own list.
            if any("layout" in file.assumptions for file in environments.values()):
                environ |= with_uncached_helm_repository(Path(environ["HOME"]))
            return Rehearsal(copy.folder, environ)

    def _kubeconfig(self, file: EnvironmentFile, vault: Vault, *, start: bool) -> str | None:
        """Return the kubeconfig. A cluster is slow to start, so without `start` return only a stored one."""
        name = f"kubeconfigs/{file.environment}"
        if start and file.kubeconfig_keys:
            vault.store(name, self.world.existing_cluster(file.environment))
        return vault.get(name)

    def _rancher(self, file: EnvironmentFile, vault: Vault, *, start: bool) -> OwnRancher | None:
        """Return the credentials. Rancher is slow to start, so without `start` return only stored ones."""
        name = f"ranchers/{file.environment}"
        if start and file.has_existing_rancher:
            for part, text in self.world.existing_rancher(file.environment).items():
                vault.store(f"{name}.{part}", text)
        token = vault.get(f"{name}.token")
        ca_file = vault.folder / f"{name}.ca" if vault.get(f"{name}.ca") else None
        return OwnRancher(token, ca_file) if token else None

    def _own_environ(self, vault: Vault) -> dict[str, str]:
        tools = toolchain.install(lambda _: None)
        home, pulumi_home = self.folder / "home", self._pulumi_home
        for folder in (home, self._backend):
            folder.mkdir(exist_ok=True)
        tools.link_plugins(pulumi_home)
        return isolated_environ(
            home=home, pulumi_home=pulumi_home, backend=self._backend, programs=tools.bin, passphrase=vault.passphrase
        )

    def _remove(self) -> None:
        if self.folder.exists():
            stop_pulumi_processes(self._pulumi_home)
            self.world.stop()
            shutil.rmtree(self.folder)
