"""The steps of a restore, filled in. They hold commands that fetch secrets, and never a secret."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ranchstack.program.config.settings import LOCAL
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.layers.cluster.outputs import MANAGEMENT


@dataclass(frozen=True)
class RestoreStep:
    text: str
    commands: list[str] = field(default_factory=list)
    """For bash."""


class Shell:
    """The commands and steps that the restores have in common."""

    def __init__(self, environment: str, cluster: str, outputs: Mapping[str, Any]) -> None:
        self._environment, self._cluster, self._outputs = environment, cluster, outputs
        self.kubeconfig = f"{environment}-local.kubeconfig"

    def local_access(self) -> RestoreStep:
        if MANAGEMENT.keys["kubeconfig"] not in self._outputs:
            where = f"From {self._outputs['rancherUrl']}, download the kubeconfig of the cluster local"
            return RestoreStep(f"{where} as {self.kubeconfig}.")
        command = self.ranchstack("kubeconfig", LOCAL, "--file", self.kubeconfig)
        return RestoreStep("Get the management cluster's kubeconfig.", [command])

    def settle(self, version: str) -> RestoreStep:
        """The refresh finds what the restore took back. It comes second, because it needs Rancher to answer."""
        return RestoreStep(
            "Bring it in line with the settings. To stay on a version from before an upgrade, first write it into "
            f"the settings, and add `--allow rollback:{version}`.",
            [self.ranchstack("up", "--force"), self.ranchstack("up", "--refresh")],
        )

    def bucket_key(self) -> list[str]:
        return [self.secret(f"{SNAPSHOTS.keys[part]}.{self._cluster}") for part in ("access_key", "secret_key")]

    def target(self, part: str) -> str:
        return str(self._outputs[SNAPSHOTS.keys[part]][self._cluster])

    def secret(self, output: str) -> str:
        return self.ranchstack("output", output, "--show-secrets")

    def chart_values(self, chart: str) -> str:
        return self.ranchstack("backup chart-values", chart, "--show-secrets")

    def ranchstack(self, command: str, *args: str) -> str:
        return shlex.join(["ranchstack", *command.split(), self._environment, *args])

    def kubectl(self, *args: str) -> str:
        return shlex.join(["kubectl", "--kubeconfig", self.kubeconfig, *args])
