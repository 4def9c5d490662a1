"""An environment's resources, built under Pulumi's mocks: no engine, network or credentials."""

import asyncio
import contextvars
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import pulumi
from google.protobuf.json_format import MessageToDict
from pulumi.runtime import rpc
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.proto import provider_pb2
from pulumi.runtime.rpc_manager import RPCManager
from pulumi.runtime.settings import SETTINGS, set_root_resource

from ranchstack.policies.record import UNKNOWN, Record
from ranchstack.program.building import build
from ranchstack.program.config.environment import Environment
from ranchstack.program.layers import LAYERS
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import StackId, parts_of
from ranchstack.program.wiring import Wiring

from .placeholders import LATER, Placeholders

# The layer of the project's own resources in the single layout.
OWN = "own"


@dataclass(frozen=True)
class PlannedResource:
    urn: str
    type: str
    name: str
    wire_inputs: dict[str, Any]
    protect: bool
    retain_on_delete: bool
    aliases: tuple[str, ...] = ()
    """The names that it may have in a state."""
    stack: StackId | None = None
    """The stack in which the project's own code creates it. Ours have none, as their names tell."""

    @property
    def layer(self) -> str:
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


class Recorder(MockMonitor):
    """Mocks see neither resource options nor what is secret, so this reads the requests themselves."""

    def __init__(self, environment: str, placeholders: Placeholders) -> None:
        super().__init__(placeholders)
        self._environment = environment
        self.planned: list[PlannedResource] = []
        self.was_asked = False
        """Whether the program asked for something that exists, and got a placeholder."""

    def make_urn(self, parent: str, type_: str, name: str) -> str:
        urn = super().make_urn("" if "::pulumi:pulumi:Stack::" in parent else parent, type_, name)
        return f"urn:pulumi:{self._environment}::{urn.partition('::')[2]}"

    def Invoke(self, request: Any) -> Any:
        self.was_asked = True
        return super().Invoke(request)  # type: ignore[no-untyped-call]

    def Call(self, request: Any) -> Any:
        self.was_asked = True
        return provider_pb2.CallResponse()

    def ReadResource(self, request: Any) -> Any:
        self.was_asked = True
        return super().ReadResource(request)  # type: ignore[no-untyped-call]

    def RegisterResource(self, request: Any) -> Any:
        response = super().RegisterResource(request)  # type: ignore[no-untyped-call]
        for key in set(request.additionalSecretOutputs) & set(response.object):
            value = MessageToDict(response.object)[key]
            response.object[key] = value if rpc.is_rpc_secret(value) else rpc.wrap_rpc_secret(value)
        if request.type != "pulumi:pulumi:Stack":
            inputs = MessageToDict(request.object)
            aliases = tuple(alias.spec.name or alias.urn.rpartition("::")[2] for alias in request.aliases)
            options = request.protect, request.retainOnDelete, aliases
            self.planned.append(PlannedResource(response.urn, request.type, request.name, inputs, *options))
        return response


def planned_resources(environment: Environment) -> list[PlannedResource]:
    """Every layer as one program, which makes the same resources as a stack for each."""
    recorder = Recorder(environment.name, Placeholders())
    with ThreadPoolExecutor(1) as pool:  # the caller's thread may have an event loop
        pool.submit(
            record, environment, StackId(environment.name), recorder, partial(build_layers, environment)
        ).result()
    return in_order(recorder.planned)


def in_order(resources: Iterable[PlannedResource]) -> list[PlannedResource]:
    order = {layer: place for place, layer in enumerate(LAYERS)}
    return sorted(resources, key=lambda resource: (order.get(resource.layer, len(order)), resource.name))


async def build_layers(environment: Environment) -> None:
    stack = StackId(environment.name)
    wiring = Wiring(environment, stack, StackOutputs(stack), {})
    for stop in await wiring.build(parts_of(environment.settings), build):
        raise stop


def record(environment: Environment, stack: StackId, recorder: Recorder, program: Callable[[], Any]) -> None:
    """Run `program` as the engine would for a preview of `stack`."""

    def run() -> None:
        # By default all contexts share these, with whatever an earlier program left unfinished on its closed loop.
        SETTINGS.outputs, SETTINGS.rpc_manager = set(), RPCManager()  # type: ignore[no-untyped-call]
        with ExitStack() as loops, asyncio.Runner() as runner:

            def give_thread_a_loop() -> None:
                """Or the mocks would make one and never close it, which can end a command with a traceback."""
                asyncio.set_event_loop(loops.enter_context(closing(asyncio.new_event_loop())))

            runner.get_loop().set_default_executor(ThreadPoolExecutor(initializer=give_thread_a_loop))
            pulumi.runtime.set_mocks(
                recorder.mocks,
                environment.project,
                str(stack),
                preview=True,
                monitor=recorder,
                organization=environment.settings.organization or "organization",
            )
            set_root_resource(None)  # type: ignore[arg-type]  # the mocks' own cannot take a `pulumi.run`
            runner.get_loop().run_until_complete(pulumi.runtime.run_in_stack(program))

    # Pulumi keeps its runtime in context variables and on the thread's event loop, so give it both afresh.
    contextvars.Context().run(run)


def _plain(value: Any, show_secrets: bool, unknown: str) -> Any:
    if rpc.is_rpc_secret(value):
        return _plain(value["value"], show_secrets, unknown) if show_secrets else "[secret]"
    if isinstance(value, dict):
        return {key: _plain(value[key], show_secrets, unknown) for key in sorted(value)}
    if isinstance(value, list):
        return [_plain(item, show_secrets, unknown) for item in value]
    if isinstance(value, float) and value.is_integer():  # the wire has only one kind of number
        return int(value)
    return unknown if value == UNKNOWN else value
