"""Derives, from the SDKs and schemas, the tables that tell the plugin how to act as each official one."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ranchstack.components.downstream.support import RKE1_PLUGIN

from . import limits, rke1, sdk
from .cache import create_once, entry_name
from .catalogue import BRIDGED, BridgedPackage, is_function
from .errors import ToolchainError
from .programs import terraform_provider
from .shapes import field_table
from .terraform_schema import read_schema

_DERIVED_BY = ("catalogue.py", "limits.py", "rke1.py", "sdk.py", "shapes.py", "tables.py", "terraform_schema.py")


def plugins() -> dict[str, tuple[str, str]]:
    """Return each plugin's package and version by its table's name: those of the SDKs that we use, and RKE1's."""
    names = ("kubernetes", *(package.name for package in BRIDGED))
    return {name: (name, sdk.plugin_version(name)) for name in names} | {"rke1": ("rancher2", RKE1_PLUGIN)}


def write_tables(programs: Path, plugin: Path, report: Callable[[str], None]) -> Path:
    """Return the folder that contains `<name>.json` for each of `plugins()`."""
    versions, rke1_provider = plugins(), rke1.own_provider()

    def fill(folder: Path) -> None:
        report("Matching the providers to the installed Pulumi SDKs.")
        bridged = {one.name: _table(one, terraform_provider(programs, one.terraform), plugin) for one in BRIDGED}
        if rke1_provider:
            [rancher2] = (package for package in BRIDGED if package.name == "rancher2")
            bridged["rke1"] = _table(rancher2, rke1_provider, plugin, extra=rke1.DROPPED)
        else:  # the usual provider plans an RKE1 cluster, and refuses to create it
            messages = bridged["rancher2"]["messages"] | {"unknown": limits.NO_RKE1_PROVIDER}
            bridged["rke1"] = bridged["rancher2"] | {"messages": messages}
        for name, (package, version) in versions.items():
            table = {"package": package, "version": version, **bridged.get(name, {})}
            (folder / f"{name}.json").write_text(json.dumps(table, separators=(",", ":")))

    code = (Path(__file__).with_name(name).read_text() for name in _DERIVED_BY)
    own = [str(rke1_provider), str(rke1_provider.stat().st_mtime_ns)] if rke1_provider else []
    return create_once(entry_name("tables", str(programs), str(plugin), repr(versions), *own, *code), fill, report)


def _table(package: BridgedPackage, binary: Path, plugin: Path, extra: Iterable[str] = ()) -> dict[str, Any]:
    """Return one provider's table. `extra` names the members to serve that the installed SDK lacks."""
    listed = {member: f"{package.terraform}_{name}" for member, name in package.members.items()}
    schema = read_schema(plugin, binary, listed.values())
    config = field_table(schema.config, sdk.properties_of(sdk.config_type(package.name)))
    for name, default in package.config_defaults.items():
        config[name]["default"] = default
    members: dict[str, dict[str, Any]] = {"resources": {}, "functions": {}}
    for member in listed or [*sdk.index_members(package.name), *extra]:
        kind, known = ("functions", schema.data_sources) if is_function(member) else ("resources", schema.resources)
        type_name = listed.get(member) or _terraform_type(package, member, known)
        if type_name is None:  # the SDK is newer than the provider
            continue
        if type_name not in known:
            raise ToolchainError(f"{binary.name} has no {type_name}, which is listed for {package.token(member)}.")
        properties = rke1.DROPPED.get(member) or sdk.properties_of(*sdk.member_types(package.name, member))
        if (package.name, member) == ("rancher2", "index.Cluster"):  # the usual binary serves both plugin releases
            properties |= rke1.CLUSTER_PROPERTIES
        entry: dict[str, Any] = {"token": package.token(member), "fields": field_table(known[type_name], properties)}
        if package.name == "rancher2":
            entry |= limits.in_rancher(member, properties)
        members[kind][type_name] = entry
    messages = limits.messages(package, binary)
    return {"binary": str(binary), "schema": schema.encoded, "config": config, "messages": messages, **members}


def _terraform_type(package: BridgedPackage, member: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that names `member`. Terraform splits words differently, as in `auth_config_azuread`."""
    name = member.removeprefix("index.").removeprefix("get").lower().removeprefix(package.terraform)
    return next((one for one in candidates if one.replace("_", "") == package.terraform + name), None)
