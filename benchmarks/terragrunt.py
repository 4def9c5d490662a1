"""For comparison, the same resources are deployed as OpenTofu units under `terragrunt run --all`."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from ranchstack.sandbox import toolchain
from ranchstack.sandbox.toolchain.cache import create_once, entry_name
from ranchstack.sandbox.toolchain.conda import install_packages
from ranchstack.sandbox.toolchain.progress import Progress

from .measure import Measure, measure
from .ours import say

PINS = {
    "opentofu": "1.11.5",
    "terragrunt": "1.0.6",
    "terraform-provider-helm": "3.1.2",
    "terraform-provider-kubernetes": "3.1.0",
}


class Terragrunt:
    def __init__(self, folder: Path, environ: Mapping[str, str]) -> None:
        """Install its providers untimed, as our plugins are. Five of them are the same binaries that we run."""
        name = entry_name("peer", repr(PINS))
        prefix = create_once(name, lambda prefix: install_packages(prefix, PINS, (), Progress(say)), say)
        self._units, cache, settings = folder / "units", folder / "plugin-cache", folder / "tofurc"
        shutil.copytree(Path(__file__).with_name("peer"), self._units)
        cache.mkdir()
        mirrors = (root / "plugins" for root in (prefix, toolchain.install(say).bin.parent))
        sources = "".join(f"  filesystem_mirror {{ path = {json.dumps(str(path))} }}\n" for path in mirrors)
        settings.write_text(f"provider_installation {{\n{sources}}}\n")
        self.environ = {
            **environ,
            "PATH": f"{prefix / 'bin'}{os.pathsep}{environ['PATH']}",
            "TF_CLI_CONFIG_FILE": str(settings),
            "TF_PLUGIN_CACHE_DIR": str(cache),
            "TG_NON_INTERACTIVE": "true",
            "TG_TF_PATH": "tofu",
        }
        self.run("init")

    def run(self, *args: str) -> Measure:
        return measure(["terragrunt", "run", "--all", "--", *args], self._units, self.environ)

    def forget_what_we_keep(self) -> None:
        """Drop namespaces, TLS secrets and server tokens from its state, because our destroy keeps them too."""
        for path in self._units.with_name("state").glob("*.tfstate"):
            state = json.loads(path.read_text())
            state["resources"] = [resource for resource in state["resources"] if resource["name"] != "kept"]
            path.write_text(json.dumps(state))
