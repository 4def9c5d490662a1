"""Runs a program under Pulumi's mocks, with no engine, network or credentials, and records what it registers."""

import asyncio
import contextvars
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import pulumi
from google.protobuf.json_format import MessageToDict
from pulumi.runtime import Mocks, rpc
from pulumi.runtime import config as engine_config
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.proto import provider_pb2
from pulumi.runtime.rpc_manager import RPCManager
from pulumi.runtime.settings import SETTINGS, set_root_resource

from ranchstack.program.config.environment import Environment
from ranchstack.program.extensions.ownership import EXTENDING
from ranchstack.program.stacks import Part, StackId

from ..resource_types import STACK


@dataclass(frozen=True)
class Registration:
    urn: str
    type: str
    name: str
    wire_inputs: dict[str, Any]
    protect: bool
    retain_on_delete: bool
    aliases: tuple[str, ...] = ()
    """The other names that it may have in a state."""
    extends: Part | None = None
    """The part to which a project's function adds it."""


class Recorder(MockMonitor):
    """Records the program's requests. Mocks alone see neither resource options nor what is secret."""

    def __init__(self, environment: str, mocks: Mocks) -> None:
        super().__init__(mocks)
        self._environment = environment
        self.registrations: list[Registration] = []
        self.lookups: set[Part | None] = set()
        """Who asked for something that exists, and got a placeholder: a part's function, or None for other code."""

    def make_urn(self, parent: str, type_: str, name: str) -> str:
        """Return the engine's URN. The mocks' own has the stack as a parent, and only the nearest parent's type."""
        parents = parent.split("::")[2] if parent else STACK
        types = type_ if parents == STACK else f"{parents}${type_}"
        return f"urn:pulumi:{self._environment}::{pulumi.get_project()}::{types}::{name}"

    def Invoke(self, request: Any) -> Any:
        self.lookups.add(EXTENDING.get())
        return super().Invoke(request)  # type: ignore[no-untyped-call]

    def Call(self, request: Any) -> Any:
        self.lookups.add(EXTENDING.get())
        return provider_pb2.CallResponse()

    def ReadResource(self, request: Any) -> Any:
        self.lookups.add(EXTENDING.get())
        return super().ReadResource(request)  # type: ignore[no-untyped-call]

    def RegisterResource(self, request: Any) -> Any:
        response = super().RegisterResource(request)  # type: ignore[no-untyped-call]
        for key in set(request.additionalSecretOutputs) & set(response.object):
            value = MessageToDict(response.object)[key]
            response.object[key] = value if rpc.is_rpc_secret(value) else rpc.wrap_rpc_secret(value)
        if request.type != STACK:
            inputs = MessageToDict(request.object)
            aliases = tuple(alias.spec.name or alias.urn.rpartition("::")[2] for alias in request.aliases)
            options = request.protect, request.retainOnDelete, aliases, EXTENDING.get()
            self.registrations.append(Registration(response.urn, request.type, request.name, inputs, *options))
        return response

    def has_stack_wide_changes(self, expected_transformations: int) -> bool:
        """Return whether the running program has called `pulumi.export`, or transforms all of the stack's resources."""
        root: Any = pulumi.runtime.get_root_resource()
        transforms = self.get_registered_transforms() or self.get_registered_invoke_transforms()
        return bool(root.outputs or transforms or len(root._transformations) != expected_transformations)


class Config(dict[str, str]):
    """The config as the engine passes it to a program. It notes which keys the program reads."""

    def __init__(self, texts: Mapping[str, str], secret_keys: Collection[str]) -> None:
        super().__init__(texts)
        self._secret_keys, self.has_given_secret = list(secret_keys), False

    def __getitem__(self, key: str) -> str:
        self.has_given_secret |= key in self._secret_keys
        return super().__getitem__(key)

    def install(self) -> None:
        """Make it the config of the running program."""
        engine_config.set_all_config({}, self._secret_keys)
        engine_config.CONFIG.set(self)


def record(environment: Environment, stack: StackId, recorder: Recorder, program: Callable[[], Any]) -> None:
    """Run `program` as the engine would for a preview of `stack`."""

    def run() -> None:
        # By default all contexts share these, with whatever an earlier program left unfinished on its closed loop.
        SETTINGS.outputs, SETTINGS.rpc_manager = set(), RPCManager()  # type: ignore[no-untyped-call]
        with ExitStack() as loops, asyncio.Runner() as runner:

            def give_thread_a_loop() -> None:
                # Otherwise the mocks create one and never close it, which can end a command with a traceback.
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

    # Pulumi keeps its runtime in context variables and on the thread's event loop, so give it new ones.
    contextvars.Context().run(run)
