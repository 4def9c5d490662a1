"""For comparison, the same resources are deployed as OpenTofu units under `terragrunt run --all`."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from ranchstack.automation import RunOptions
from ranchstack.sandbox import toolchain
from ranchstack.sandbox.toolchain.cache import create_once, entry_name
from ranchstack.sandbox.toolchain.conda import install_packages
from ranchstack.sandbox.toolchain.progress import Progress

from .measure import Measure, measure
from .ours import SAMPLE_CLUSTER, cluster_names
from .rows import say, shown

PINS = {
    "opentofu": "1.11.5",
    "terragrunt": "1.0.6",
    "terraform-provider-helm": "3.1.2",
    "terraform-provider-kubernetes": "3.1.0",
}


class Terragrunt:
    def __init__(self, folder: Path, environ: Mapping[str, str], *, clusters: int) -> None:
        """Install its providers untimed, as our plugins are. Five of them are the same binaries that we run."""
        name = entry_name("peer", repr(PINS))
        prefix = create_once(name, lambda prefix: install_packages(prefix, PINS, (), Progress(say)), say)
        self._units, cache, settings = folder / "units", folder / "plugin-cache", folder / "tofurc"
        shutil.copytree(Path(__file__).with_name("peer"), self._units)
        for cluster in cluster_names(clusters)[1:]:
            shutil.copytree(self._units / "clusters" / SAMPLE_CLUSTER, self._units / "clusters" / cluster)
        cache.mkdir()
        mirrors = (root / "plugins" for root in (prefix, toolchain.install(say).bin.parent))
        sources = "".join(f"  filesystem_mirror {{ path = {json.dumps(str(path))} }}\n" for path in mirrors)
        settings.write_text(f"provider_installation {{\n{sources}}}\n")
        self.environ = {
            **environ,
            "PATH": f"{prefix / 'bin'}{os.pathsep}{environ['PATH']}",
            "TF_CLI_CONFIG_FILE": str(settings),
            "TF_PLUGIN_CACHE_DIR": str(cache),
            "TF_VAR_clusters": json.dumps(cluster_names(clusters)),
            # As many units at once as we run stacks. By default it would start an AWS provider for every cluster.
            "TG_PARALLELISM": str(RunOptions().parallel),
            "TG_NON_INTERACTIVE": "true",
            "TG_TF_PATH": "tofu",
        }
        # One unit at a time, because two that write to the plugin cache at once can crash.
        measure(["terragrunt", "run", "--all", "--", "init"], self._units, self.environ | {"TG_PARALLELISM": "1"})

    def run(self, work: str, *args: str) -> Measure:
        command = ["terragrunt", "run", "--all", "--", *args]
        return shown(f"Terragrunt: {work}", measure(command, self._units, self.environ))

    def apply(self, work: str) -> Measure:
        return self.run(work, "apply")

    def describe(self, cluster: str, description: str) -> None:
        self.environ["TF_VAR_descriptions"] = json.dumps({cluster: description})

    def forget_what_we_keep(self) -> None:
        """Drop namespaces, TLS secrets and server tokens from its state, because our destroy keeps them too."""
        for path in self._units.with_name("state").rglob("*.tfstate"):
            state = json.loads(path.read_text())
            state["resources"] = [resource for resource in state["resources"] if resource["name"] != "kept"]
            path.write_text(json.dumps(state))
