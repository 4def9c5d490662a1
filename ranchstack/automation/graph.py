"""An environment's resources, built under Pulumi's mocks: no engine, network or credentials."""

from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from ranchstack.components.errors import Problem
from ranchstack.policies.record import UNKNOWN, Record
from ranchstack.program.building import build
from ranchstack.program.config.environment import Environment
from ranchstack.program.layers import LAYERS
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import Part, StackId, parts_of
from ranchstack.program.wiring import Wiring

from .placeholders import LATER, Placeholders
from .pulumi_cli import mocks
from .pulumi_cli.markers import is_secret

# In the single layout, the layer of the resources that a project creates beside its call of `run()`.
OWN = "own"


@dataclass(frozen=True)
class PlannedResource(mocks.Registration):
    stack: StackId | None = None
    """The stack in which a project creates it beside its call of `run()`. Any other resource has none."""

    @property
    def layer(self) -> str:
        if self.extends:
            return self.extends.layer
        return (self.stack.layer or OWN) if self.stack else self.name.partition(".")[0]

    def record(self) -> Record:
        return Record(self.type, self.name, _plain(self.wire_inputs, True, UNKNOWN), self.protect)

    def to_json(self, *, show_secrets: bool) -> dict[str, Any]:
        return {
            "layer": self.layer,
            "type": self.type,
            "name": self.name,
            "inputs": _plain(self.wire_inputs, show_secrets, LATER),
            "protect": self.protect,
            "retainOnDelete": self.retain_on_delete,
        }


@dataclass
class Graph:
    resources: list[PlannedResource] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    calls_run: bool = True
    has_all_extensions: bool = False
    """Whether the project's functions needed nothing that the mocks lack, so that no resource of theirs is missing."""


def planned_resources(environment: Environment) -> list[PlannedResource]:
    """Build every layer as one program, which creates the same resources as a stack for each."""
    recorder, wiring = mocks.Recorder(environment.name, Placeholders()), offline_wiring(environment)
    with ThreadPoolExecutor(1) as pool:  # the caller's thread may have an event loop
        pool.submit(mocks.record, environment, wiring.stack, recorder, lambda: build_layers(wiring, build)).result()
    return in_order(PlannedResource(**vars(one)) for one in recorder.registrations)


def in_order(resources: Iterable[PlannedResource]) -> list[PlannedResource]:
    order = {layer: place for place, layer in enumerate(LAYERS)}
    return sorted(resources, key=lambda resource: (order.get(resource.layer, len(order)), resource.name))


def offline_wiring(environment: Environment) -> Wiring:
    """Return the wiring of a first deployment in one stack."""
    stack = StackId(environment.name)
    return Wiring(environment, stack, StackOutputs(stack), {})


async def build_layers(wiring: Wiring, builder: Callable[[Wiring, Part], Awaitable[None]]) -> None:
    for stop in await wiring.build(parts_of(wiring.environment.settings), builder):
        raise stop


def _plain(value: Any, show_secrets: bool, unknown: str) -> Any:
    if is_secret(value):
        return _plain(value["value"], show_secrets, unknown) if show_secrets else "[secret]"
    if isinstance(value, dict):
        return {key: _plain(value[key], show_secrets, unknown) for key in sorted(value)}
    if isinstance(value, list):
        return [_plain(item, show_secrets, unknown) for item in value]
    if isinstance(value, float) and value.is_integer():  # the wire has only one kind of number
        return int(value)
    return unknown if value == UNKNOWN else value
