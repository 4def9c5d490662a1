"""Hands each layer what its upstream published: directly within a stack, by reference across stacks."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from pulumi import Input

from .environment import Environment
from .layers import Part, StackId
from .published import Publication
from .references import StackOutputs

T = TypeVar("T")


class Wiring:
    def __init__(
        self, environment: Environment, stack: StackId, previous: StackOutputs, upstream: Mapping[str, StackOutputs]
    ) -> None:
        self.environment = environment
        self.stack = stack
        self.previous = previous
        self.exports: dict[str, Any] = {}
        self.upstream = upstream
        self.stops: dict[Part, BaseException] = {}
        self._builds: dict[Part, asyncio.Future[None]] = {}
        self._shared: dict[str, Any] = {}
        self._published: dict[tuple[Publication[Any], str | None], Any] = {}

    async def build(
        self, parts: list[Part], builder: Callable[["Wiring", Part], Awaitable[None]]
    ) -> list[BaseException]:
        """Build `parts` side by side, so that one that stops holds up only its consumers. Returns what stopped any."""
        self._builds = {part: asyncio.ensure_future(builder(self, part)) for part in parts}
        outcomes = await asyncio.gather(*self._builds.values(), return_exceptions=True)
        self.stops = {part: outcome for part, outcome in zip(parts, outcomes, strict=True) if outcome is not None}
        return list(dict.fromkeys(self.stops.values()))

    def shared(self, name: str, make: Callable[[str], T]) -> T:
        """The one resource of that logical name, made for the first part that asks."""
        if name not in self._shared:
            self._shared[name] = make(name)
        made: T = self._shared[name]
        return made

    def export(self, key: str, value: Input[Any], cluster: str | None = None) -> None:
        if cluster is None:
            self.exports[key] = value
        else:
            self.exports.setdefault(key, {})[cluster] = value

    def publish(self, publication: Publication[T], value: T, cluster: str | None = None) -> None:
        self._published[publication, cluster] = value
        for name, key in publication.keys.items():
            self.export(key, getattr(value, name), cluster)

    async def read(self, publication: Publication[T], cluster: str | None = None) -> T:
        """Raises what stopped the layer that publishes it, or `Waiting` if another stack has yet to."""
        if publication.layer in self.upstream:
            return self.upstream[publication.layer].get(publication, cluster)
        await (self._builds.get(Part(publication.layer, cluster)) or self._builds[Part(publication.layer)])
        published: T = self._published[publication, cluster]
        return published
