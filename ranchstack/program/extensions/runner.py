"""Calls a project's functions, each once the part that it extends is ready."""

import asyncio
import inspect
from collections.abc import Mapping
from pathlib import Path

import pulumi
from pulumi import CustomResource, ProviderResource, Resource, ResourceTransformationArgs

from ranchstack.components.errors import Waiting
from ranchstack.components.settings import name_hint

from ..building import build
from ..config.own_code import place_of
from ..config.project import Project
from ..digests import digest
from ..layers import LAYERS
from ..references import StackOutputs
from ..stacks import Part, StackId
from ..wiring import Wiring
from .digest import digest_of
from .errors import ExtensionFailed, InvalidExtension
from .extension import Extend, Extension
from .ownership import EXTENDING, extending
from .part import ExtendedPart


def problem_with(extend: object) -> str | None:
    """Return what is wrong with the argument `extend`. A layer that this environment lacks is fine."""
    if not isinstance(extend, Mapping):
        return 'it must map a layer\'s name to a function, as in extend={"downstream": more}.'
    for name, function in extend.items():
        if name not in list(LAYERS):
            return f"{name!r} is not a layer. {name_hint(str(name), list(LAYERS))}"
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            return f"the function for {name} has a `yield`, so calling it would not run it. Remove the `yield`."
        if not callable(function):
            return f"the value for {name} is not a function. Pass the function itself, without calling it."
    return None


def _follows(part: Part, earlier: Part) -> bool:
    """Return whether `part` depends on `earlier`. Each cluster's parts depend on that cluster's alone."""
    return part.depends_on(earlier.layer) and earlier.cluster in (None, part.cluster)


class Extensions:
    """A project's functions in one run. Create it before the layers' first resource."""

    def __init__(self, wiring: Wiring, extend: Extend) -> None:
        self._wiring, self._functions = wiring, extend
        self._ours: list[tuple[str, Resource]] = []
        self._owners: dict[tuple[str | None, str, str], Part] = {}
        self._exporters: dict[str, str] = {}
        self._stacks: dict[str, asyncio.Future[StackOutputs]] = {}
        self._digests: dict[str, str | None] = {}
        self._finished: list[ExtendedPart] = []
        self.digested = 0
        """The number of resources that the digest covers. A callback that runs later can create more."""
        self.parts: dict[Part, ExtendedPart] = {}
        pulumi.runtime.register_stack_transformation(self._note)

    @property
    def digest(self) -> str | None:
        """The digest of all that the functions asked for, or None if it would not cover every change."""
        return None if None in self._digests.values() else digest(self._digests)

    async def build(self, wiring: Wiring, part: Part) -> None:
        await build(wiring, part)
        await self.extend(part)

    async def extend(self, part: Part) -> None:
        """Call the part's function, if it has one, and add its exports to the stack's."""
        if part.layer not in self._functions:
            return
        # By name, because the part that first asks for a shared resource differs from run to run.
        built = [resource for name, resource in self._ours if name.startswith(f"{part}.")]
        built += [
            resource for earlier in self._finished if _follows(part, earlier.part) for resource in earlier.created
        ]
        extended = self.parts[part] = ExtendedPart(self._wiring, part, built, self._outputs_of)
        try:
            with extending(part):
                if inspect.isawaitable(result := self._functions[part.layer](Extension(extended))):
                    await result
            # First, because an export that failed would keep the engine from storing any of the stack's outputs.
            self._digests[str(part)] = await digest_of(extended)
            self.digested += len(extended.resources)
            self._export(extended)
        except Waiting:
            raise
        except (Exception, SystemExit) as error:  # after `sys.exit(0)` the engine would delete what it has not seen
            place = place_of(error, Project.around(Path.cwd()).folder)
            reason = str(error) if isinstance(error, InvalidExtension) else f"{type(error).__name__}: {error}"
            where = f" at {place}" if place else ""
            raise ExtensionFailed(f"The function that extends {part} failed{where}: {reason}") from error
        # Later layers wait for these in one stack too, as they do for an earlier stack.
        await asyncio.gather(*(resource.urn.future() for resource in extended.created))
        self._finished.append(extended)

    def _export(self, extended: ExtendedPart) -> None:
        part, exports = extended.part, self._wiring.exports
        for name, value in extended.exports.items():
            if (first := self._exporters.setdefault(name, part.layer)) != part.layer:
                raise InvalidExtension(f"the {first} and {part.layer} layers both export {name}. Rename one of them.")
            exports[name] = {**exports.get(name, {}), part.cluster: value} if part.cluster else value

    def _note(self, args: ResourceTransformationArgs) -> None:
        if part := EXTENDING.get():
            self._require_unique(args, part)
            self.parts[part].resources.append(args)
        elif isinstance(args.resource, ProviderResource):
            self._wiring.providers[args.name] = args.resource
        elif isinstance(args.resource, CustomResource):
            self._ours.append((args.name, args.resource))

    def _require_unique(self, args: ResourceTransformationArgs, part: Part) -> None:
        """The engine would refuse a duplicate URN too, but only on reaching it, and without saying where it is."""
        key = args.opts.parent.pulumi_resource_type if args.opts.parent else None, args.type_, args.name
        if first := self._owners.get(key):
            who = f"{part} already has" if first == part else f"{first} and {part} both have"
            fix = "Put layer.cluster in the name." if first.cluster != part.cluster else "Rename one of them."
            raise InvalidExtension(f"{who} a {args.type_.rpartition(':')[2]} named {args.name}. {fix}")
        self._owners[key] = part

    async def _outputs_of(self, layer: str) -> StackOutputs:
        """Read a stack that is further upstream than the layer itself reads."""
        if layer not in self._stacks:
            with extending(None):
                stack = StackId(self._wiring.stack.environment, layer)
                self._stacks[layer] = asyncio.ensure_future(StackOutputs.read(stack))
        outputs = await self._stacks[layer]
        outputs.require_readable()
        return outputs
