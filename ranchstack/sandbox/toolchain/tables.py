"""The tables that tell the plugin how to appear as each official one, derived once from the SDKs and schemas."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ranchstack.components.downstream.support import RKE1_PLUGIN

from . import rke1, sdk
from .cache import entry_name, make_once
from .catalogue import BRIDGED, BridgedPackage, is_function
from .errors import ToolchainError
from .programs import terraform_provider
from .shapes import field_table
from .terraform_schema import read_schema

_DERIVED_BY = ("catalogue.py", "rke1.py", "sdk.py", "shapes.py", "tables.py", "terraform_schema.py")


def plugins() -> dict[str, tuple[str, str]]:
    """By its table's name, the package and version of each plugin: those of the installed SDKs, and RKE1's."""
    names = ("kubernetes", *(package.name for package in BRIDGED))
    return {name: (name, sdk.plugin_version(name)) for name in names} | {"rke1": ("rancher2", RKE1_PLUGIN)}


def write_tables(programs: Path, plugin: Path, report: Callable[[str], None]) -> Path:
    """Return the folder that holds `<name>.json` for each of `plugins()`."""
    versions, rke1_provider = plugins(), rke1.own_provider()

    def fill(folder: Path) -> None:
        report("Matching the providers to the installed Pulumi SDKs.")
        bridged = {one.name: _table(one, terraform_provider(programs, one.terraform), plugin) for one in BRIDGED}
        # The usual provider plans an RKE1 cluster, and declines to create it.
        [rancher2] = (package for package in BRIDGED if package.name == "rancher2")
        bridged["rke1"] = (
            _table(rke1.with_node_pools(rancher2), rke1_provider, plugin) if rke1_provider else bridged["rancher2"]
        )
        for name, (package, version) in versions.items():
            table = {"package": package, "version": version, **bridged.get(name, {})}
            (folder / f"{name}.json").write_text(json.dumps(table))

    code = (Path(__file__).with_name(name).read_text() for name in _DERIVED_BY)
    own = [str(rke1_provider), str(rke1_provider.stat().st_mtime_ns)] if rke1_provider else []
    return make_once(entry_name("tables", str(programs), str(plugin), repr(versions), *own, *code), fill, report)


def _table(package: BridgedPackage, binary: Path, plugin: Path) -> dict[str, Any]:
    schema = read_schema(plugin, binary, map(package.terraform_type, package.members))
    config = field_table(schema.config, sdk.properties_of(sdk.config_type(package.name)))
    for name, default in package.config_defaults.items():
        config[name]["default"] = default
    members: dict[str, dict[str, Any]] = {"resources": {}, "functions": {}}
    for member in package.members:
        kind, known = ("functions", schema.data_sources) if is_function(member) else ("resources", schema.resources)
        name = package.terraform_type(member)
        if name not in known:
            raise ToolchainError(f"{binary.name} has no {name}, which the sandbox lists for {package.token(member)}.")
        properties = rke1.DROPPED.get(member) or sdk.properties_of(*sdk.member_types(package.name, member))
        if name == "rancher2_cluster":  # the usual binary serves both releases of that plugin
            properties |= rke1.CLUSTER_PROPERTIES
        fields = field_table(known[name], properties)
        members[kind][name] = {"token": package.token(member), "fields": fields}
    return {"binary": str(binary), "schema": schema.encoded, "config": config, **members}
