"""A digest of the resources and outputs that a project's function asks for.

A run records it. A command that gets the same digest by running the function against the stored state may skip that
stack, whatever files, variables or packages the function reads.
"""

import hashlib
import re
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any

from pulumi import Archive, Asset, CustomResource, FileAsset, Output, Resource, ResourceTransformationArgs, StringAsset

from ..digests import digest
from .part import ExtendedPart

# These providers act on a resource's inputs alone. Another may read files or run commands to find a change.
_PREDICTABLE = ("pulumi", "aws", "azure", "kubernetes", "rancher2", "random", "tls")
_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+]\S*)?")
_HELM_RELEASE = "kubernetes:helm.sh/v3:Release"


async def digest_of(extended: ExtendedPart) -> str | None:
    """Wait for the inputs and the exports, and return their digest. Return None if it would not cover every change."""
    describer = _Describer(extended.resources)
    resources = [await describer.resource(args) for args in list(extended.resources)]
    exports = await describer.value(extended.exports)
    # An `apply` callback may have created more in the meantime.
    is_complete = describer.is_complete and len(resources) == len(extended.resources)
    return digest(sorted(map(digest, resources)), exports) if is_complete else None


def _is_pinned(release: Mapping[str, Any]) -> bool:
    """The provider reads a local chart itself, and looks up the newest version in a range or for no version."""
    return bool(_EXACT_VERSION.fullmatch(str(release.get("version")))) and not Path(str(release.get("chart"))).exists()


class _Describer:
    """Turns inputs and options into JSON."""

    def __init__(self, resources: list[ResourceTransformationArgs]) -> None:
        self._own = {id(args.resource): [args.type_, args.name] for args in resources}
        self.is_complete = True

    async def resource(self, args: ResourceTransformationArgs) -> Any:
        inputs = await self.value(args.props)
        # The transformations have been applied by now.
        options = await self.value(
            {name: value for name, value in vars(args.opts).items() if name not in ("merge", "transformations")}
        )
        if isinstance(options.get("depends_on"), list):
            options["depends_on"] = list(filter(None, options["depends_on"]))
        if isinstance(args.resource, CustomResource) and args.type_.partition(":")[0] not in _PREDICTABLE:
            self.is_complete = False
        if args.type_ == _HELM_RELEASE and not _is_pinned(inputs):
            self.is_complete = False
        return [args.type_, args.name, inputs, options]

    async def value(self, value: Any) -> Any:
        match value:
            case Output():
                return await self.value(await value.future()) if await value.is_known() else {"unknown": True}
            case Enum():
                return await self.value(value.value)
            case float() if value.is_integer():  # the wire has only one kind of number
                return int(value)
            case None | str() | int() | float():
                return value
            case Mapping():
                return {str(key): await self.value(value[key]) for key in value}
            case list() | tuple():
                return [await self.value(item) for item in value]
            case Resource():  # ours have a fingerprint of their own
                return self._own.get(id(value))
            case FileAsset():
                return hashlib.sha256(Path(value.path).read_bytes()).hexdigest()
            case StringAsset():
                return value.text
            case Asset() | Archive():
                pass
            case _ if value is ...:  # an alias's default
                return "..."
            case _ if type(value).__module__.startswith("pulumi") and hasattr(value, "__dict__"):
                return await self.value(vars(value))
        self.is_complete = False
        return None
