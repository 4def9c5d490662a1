"""Reads the plugins and types of the installed Python SDKs."""

import importlib
import importlib.util
import json
import sys
import typing
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .catalogue import is_function
from .errors import ToolchainError
from .shapes import Shape


def plugin_version(package: str) -> str:
    """Return the version of its plugin that the SDK asks the engine for, without importing the SDK."""
    spec = importlib.util.find_spec(f"pulumi_{package}")
    if spec is None or spec.origin is None:
        raise ToolchainError(f"pulumi-{package} is not installed. Install ranchstack again, with its dependencies.")
    return str(json.loads(Path(spec.origin).with_name("pulumi-plugin.json").read_text())["version"])


def installed_plugins() -> Iterator[tuple[str, str]]:
    """Yield the name and version of the plugin of every installed SDK, without importing any."""
    for folder in filter(None, sys.path):
        for file in Path(folder).glob("*/pulumi-plugin.json"):
            plugin = json.loads(file.read_text())
            if plugin.get("resource") and "name" in plugin:
                # Without a version, an SDK accepts any.
                yield plugin["name"], plugin.get("version", "0.0.0").removeprefix("v")


def index_members(package: str) -> list[str]:
    """Return every resource and function of an SDK that has only the `index` module, such as `index.getUser`."""
    from pulumi import CustomResource  # slow to import

    members = []
    for name, value in vars(importlib.import_module(f"pulumi_{package}")).items():
        if isinstance(value, type) and issubclass(value, CustomResource) and name != "Provider":
            members.append(f"index.{name}")
        elif name.startswith("Get") and name.endswith("Result"):
            members.append(f"index.g{name[1:].removesuffix('Result')}")
    return members


def member_types(package: str, member: str) -> list[type]:
    """Return the classes of a resource's inputs and outputs, or of a function's result, which repeats its arguments."""
    module_name, name = member.split(".")
    # The SDKs warn of every deprecated class in a module as they define it.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        module = importlib.import_module(f"pulumi_{package}.{module_name}".removesuffix(".index"))
        if is_function(member):
            return [getattr(module, f"G{name[1:]}Result")]
        # Where a nested type has the usual name, the resource's arguments have another.
        return [getattr(module, f"{name}InitArgs", None) or getattr(module, f"{name}Args"), getattr(module, name)]


def config_type(package: str) -> type:
    """Return the class of the provider's settings."""
    provider_args: type = importlib.import_module(f"pulumi_{package}").ProviderArgs
    return provider_args


def properties_of(*classes: type) -> dict[str, Shape]:
    """Return the properties of generated classes, under the names that they have on the wire."""
    from pulumi import Output  # slow to import

    # `Input` mentions "Output[T]" as text, which means nothing in the SDKs' own modules.
    forward = {"Output": Output, "T": Any}

    shapes = {}
    for cls in classes:
        for attribute in vars(cls).values():
            # `pulumi.getter` leaves the name on the function.
            if isinstance(attribute, property) and (name := getattr(attribute.fget, "_pulumi_name", None)):
                shapes[name] = _shape(typing.get_type_hints(attribute.fget, localns=forward)["return"])
    return shapes


def _shape(annotation: Any) -> Shape:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (Sequence, list):
        return Shape(is_list=True, properties=_shape(arguments[0]).properties)
    if origin in (Mapping, dict):
        return Shape()
    if origin is not None:
        # Optional, Input and Output all have the plain type first.
        return _shape(arguments[0])
    return Shape(properties=properties_of(annotation) if isinstance(annotation, type) else {})
