"""One call of a project's function: the options, providers and values that it gets, and what it exports."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from pulumi import (
    ComponentResource,
    CustomResource,
    Input,
    Output,
    ProviderResource,
    Resource,
    ResourceOptions,
    ResourceTransformationArgs,
    ResourceTransformationResult,
)

from ranchstack.components.settings import name_hint

from ..layers import LAYERS
from ..outputs import MapKey, Publication, declared_outputs
from ..references import StackOutputs
from ..stacks import Part
from ..wiring import Wiring
from .errors import InvalidExtension
from .ownership import COMPONENT, extending
from .providers import unconfigured

T = TypeVar("T")

# The engine itself serves providers, stack references and dynamic resources.
_NEED_NO_PROVIDER = ("pulumi", "pulumi-python")


class ExtendedPart:
    def __init__(
        self, wiring: Wiring, part: Part, built: list[Resource], outputs_of: Callable[[str], Awaitable[StackOutputs]]
    ) -> None:
        """`built` are the resources to wait for. `outputs_of` reads the stack of a layer that `wiring` lacks."""
        self.wiring, self.part, self._built, self._outputs_of = wiring, part, built, outputs_of
        self._offered = {**unconfigured(wiring, part), **LAYERS[part.layer].providers(wiring, part)}
        self._providers: dict[str, ProviderResource] = {}
        self.resources: list[ResourceTransformationArgs] = []
        """The resources that the function has created."""
        self.exports: dict[str, Any] = {}
        self.reads: set[Part] = set()
        """The layers whose outputs the function has read, each with the entry that it read."""

    @property
    def created(self) -> list[Resource]:
        """The function's resources that exist outside the state."""
        found = (args.resource for args in self.resources)
        return [one for one in found if isinstance(one, CustomResource) and not isinstance(one, ProviderResource)]

    def options(self) -> ResourceOptions:
        # `providers` would need them all at once. A transformation, which children inherit, adds each on first use.
        return ResourceOptions(parent=self._parent, depends_on=list(self._built), transformations=[self._add_provider])

    @cached_property
    def _parent(self) -> ComponentResource:
        return ComponentResource(COMPONENT, f"{self.part}.extension")

    def _add_provider(self, args: ResourceTransformationArgs) -> ResourceTransformationResult | None:
        package = args.type_.partition(":")[0]
        needs_one = isinstance(args.resource, CustomResource) and package not in _NEED_NO_PROVIDER
        if _has_provider(args, package) or not (needs_one or package in self._offered):
            return None
        options = ResourceOptions.merge(args.opts, ResourceOptions(providers=[self.provider(package)]))
        return ResourceTransformationResult(args.props, options)

    def provider(self, package: str) -> ProviderResource:
        if package not in self._offered:
            raise InvalidExtension(
                f"the {self.part.layer} layer has no {package} provider in this environment, only "
                f"{', '.join(sorted(self._offered))}. Create one, and merge it into the options as `provider`."
            )
        if package not in self._providers:
            with extending(None):  # it belongs to the layer
                self._providers[package] = self._offered[package]()
        return self._providers[package]

    def export(self, name: str, value: Input[Any]) -> None:
        if not isinstance(name, str) or not name:
            raise InvalidExtension(f"an output's name must be a string that is not empty, and {name!r} is not.")
        if name in declared_outputs():
            raise InvalidExtension(f"{name} is one of ranchstack's own outputs. Export yours under another name.")
        # As an `Output`, a map is replaced whole after a run that stops, and is not merged as entries by cluster are.
        self.exports[name] = Output.from_input(value)

    def output(self, name: str) -> Output[Any]:
        exports, found = self.wiring.exports, {}
        for key in LAYERS[self.part.layer].outputs:
            by_cluster = self.part.cluster and isinstance(key, MapKey)
            value = exports.get(key.name, {}).get(self.part.cluster) if by_cluster else key.get(exports)
            # An output of the whole layer may still change while its other clusters are built.
            if value is not None and not key.internal and (by_cluster or not self.part.cluster):
                found[key.name] = key, value
        if name not in found:
            raise InvalidExtension(f"{self.part} has no output {name}. {name_hint(name, list(found))}")
        key, value = found[name]
        self.reads.add(self.part)
        return Output.secret(value) if key.secret else Output.from_input(value)

    async def read(self, publication: Publication[T], cluster: str | None) -> T:
        self._require_readable(publication, cluster)
        wiring, layer = self.wiring, publication.layer
        self.reads.add(Part(layer, cluster))
        try:
            if layer == self.part.layer:  # `wiring.read` would wait for this very function
                value = wiring.published(publication, cluster)
            elif layer in wiring.upstream or layer in wiring.stack.layers:
                value = await wiring.read(publication, cluster)
            else:
                value = (await self._outputs_of(layer)).get(publication, cluster)
        except KeyError:
            what = publication.type.__name__ + (f" for {cluster}" if cluster else "")
            raise InvalidExtension(f"the {layer} layer publishes no {what} in this environment.") from None
        # Within one stack a field can be a plain string. Code that relied on that would fail in the split layout.
        return publication.type(**{name: Output.from_input(getattr(value, name)) for name in publication.fields})

    def _require_readable(self, publication: Publication[Any], cluster: str | None) -> None:
        """Only the layers that a part depends on are sure to run before it, in either layout."""
        part, readable = self.part, [self.part.layer]
        for layer in readable:
            readable += LAYERS[layer].upstream(self.wiring.environment.settings, part.cluster)
        if publication.layer not in readable:
            raise InvalidExtension(
                f"{part} does not depend on the {publication.layer} layer in this environment, so it cannot read its "
                f"values. It can read those of: {', '.join(dict.fromkeys(readable))}."
            )
        if not cluster and any(isinstance(key, MapKey) for key in publication.fields.values()):
            raise InvalidExtension(f"the {publication.layer} layer publishes these by name. Say whose you want.")
        if publication.layer == part.layer and part.cluster not in (None, cluster):
            raise InvalidExtension(f"{part} cannot read the values of {cluster}, which is built at the same time.")


def _has_provider(args: ResourceTransformationArgs, package: str) -> bool:
    options = args.opts
    listed = options.providers.values() if isinstance(options.providers, Mapping) else options.providers or []
    given = [options.provider, *listed, options.parent.get_provider(args.type_) if options.parent else None]
    return any(provider and provider.package == package for provider in given)
