"""Installs the programs that the sandbox runs into the user's cache folder, once."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ranchstack.sandbox import files

from . import limits, sdk
from .build import build_plugin
from .compiler import go_cache
from .errors import ToolchainError
from .programs import install_programs
from .tables import plugins, write_tables

__all__ = ["Toolchain", "ToolchainError", "install"]


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    bin: Path
    """The folder with pulumi, etcd, kube-apiserver, kube-controller-manager, kubectl and helm."""
    plugin: Path
    tables: Path

    def link_plugins(self, pulumi_home: Path) -> None:
        """Put our plugin where the engine looks for the official ones that programs ask for."""

        def link(package: str, version: str) -> Path:
            binary = pulumi_home / "plugins" / f"resource-{package}-v{version}" / f"pulumi-resource-{package}"
            files.link(binary, self.plugin)
            return binary.with_name(f"{binary.name}.json")

        served = plugins()
        for table, (package, version) in served.items():
            files.link(link(package, version), self.tables / f"{table}.json")
        # For any other SDK the engine would name no type, and advise installing a plugin that reaches a real cloud.
        for package, version in sdk.installed_plugins():
            if package not in served:
                empty = {"package": package, "version": version, "messages": limits.no_provider(package)}
                files.write(link(package, version), json.dumps(empty))


def install(report: Callable[[str], None], *, keep_go_cache: bool = False) -> Toolchain:
    """Install and build whatever is not in the cache yet, and `report` progress.

    With `keep_go_cache`, this build and later ones keep Go's caches, which `go vet` reuses.
    """
    if keep_go_cache:
        go_cache().mkdir(parents=True, exist_ok=True)
    programs = install_programs(report)
    plugin = build_plugin(report)
    return Toolchain(bin=programs, plugin=plugin, tables=write_tables(programs, plugin, report))
