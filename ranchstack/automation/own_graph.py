"""The graph of a project that has its own code: its resources, ours as its code changes them, and its errors."""

import traceback
from dataclasses import dataclass, field, replace

import pulumi

from ranchstack.components.errors import Problem
from ranchstack.program.building import build
from ranchstack.program.config.own_code import place_of
from ranchstack.program.extensions.errors import ExtensionFailed, InvalidExtension
from ranchstack.program.extensions.extension import Extend
from ranchstack.program.extensions.ownership import EXTENDING
from ranchstack.program.extensions.runner import Extensions, problem_with
from ranchstack.program.stacks import StackId, stacks_of

from .graph import Graph, PlannedResource, build_layers, offline_wiring
from .own_program import OwnProgram
from .placeholders import Placeholders
from .pulumi_cli.mocks import Recorder

_LEFT_TO_THE_ENGINE = "It may need what only a real run has, so its resources are left to the engine's preview."


def own_graph(program: OwnProgram) -> Graph:
    """Build the graph. This is a task for `OwnProgram.in_another_process`."""
    return _Builder(program).build()


@dataclass
class _Builder:
    program: OwnProgram
    graph: Graph = field(default_factory=Graph)
    extensions: Extensions | None = None
    has_looked_up: bool = False
    """Whether the project's code has asked for something that exists, and got a placeholder."""

    def build(self) -> Graph:
        graph, environment = self.graph, self.program.environment
        stacks = stacks_of(environment.name, environment.settings)
        # The engine runs the file once for each stack, and its code can tell them apart.
        for stack in stacks:
            graph.resources += [replace(one, stack=stack) for one in self._run(stack, with_layers=False)]
        if stacks and not graph.problems and not graph.warnings:
            # Once more with our layers, because its functions extend them and its transformations apply to them.
            own = {one.urn for one in graph.resources}
            graph.resources += [one for one in self._run(stacks[0], with_layers=True) if one.urn not in own]
        in_doubt = self._got_placeholders or self._has_read_layers
        graph.has_all_extensions = not (graph.problems or graph.warnings or in_doubt)
        return graph

    @property
    def _got_placeholders(self) -> bool:
        return self.has_looked_up or self.program.has_read_secret or self.program.written.imports_esc

    @property
    def _has_read_layers(self) -> bool:
        """Whether a function has read what a layer publishes, which under mocks holds placeholders too."""
        return self.extensions is not None and any(part.reads for part in self.extensions.parts.values())

    def _run(self, stack: StackId, *, with_layers: bool) -> list[PlannedResource]:
        own, calls = {resource.name for resource in self.graph.resources}, []
        mocks = Placeholders(lambda name: not with_layers or name in own or EXTENDING.get() is not None)
        recorder, failure = Recorder(self.program.environment.name, mocks), None

        def run(extend: Extend | None) -> None:
            calls.append(stack)
            if extend is not None and (problem := problem_with(extend)):
                raise InvalidExtension(f"extend: {problem}")
            if with_layers:
                pulumi.run(lambda: self._build_layers(extend))

        try:
            self.program.run(stack, recorder, run)
        except BaseException as error:
            failure = error.__cause__ if isinstance(error, ExtensionFailed) else error
        # Our layers look things up too.
        self.has_looked_up |= bool(recorder.lookups - {None} if with_layers else recorder.lookups)
        if failure:
            self._report(failure)
            return []
        self.graph.calls_run &= bool(calls)
        return [PlannedResource(**vars(one)) for one in recorder.registrations]

    async def _build_layers(self, extend: Extend | None) -> None:
        wiring = offline_wiring(self.program.environment)
        self.extensions = Extensions(wiring, extend) if extend else None
        await build_layers(wiring, self.extensions.build if self.extensions else build)

    def _report(self, error: BaseException) -> None:
        """Report an error as a problem if a real run would have it too, and otherwise as a warning."""
        project = self.program.project
        place = place_of(error, project.folder) or project.program.name
        text = (error.msg if isinstance(error, SyntaxError) else str(error)).rstrip(".")
        message = str(error) if isinstance(error, InvalidExtension) else f"{type(error).__name__}: {text}."
        if self._is_certain(error):
            found, problem = self.graph.problems, Problem(place, message)
        else:
            found, problem = self.graph.warnings, Problem(place, f"under mocks, {message} {_LEFT_TO_THE_ENGINE}")
        if problem not in found:
            found.append(problem)

    def _is_certain(self, error: BaseException) -> bool:
        if isinstance(error, SyntaxError | NameError | InvalidExtension):
            return True
        if isinstance(error, ImportError):
            return not self.program.has_other_packages
        # Code sees the value in an `Output` only in a callback, or by awaiting it.
        modules = {frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)}
        # asyncio can drop a callback's frames from the traceback, when several tasks await its result.
        in_callback = pulumi.Output.__module__ in modules or not place_of(error, self.program.project.folder)
        saw_values = in_callback or self.program.mentions(r"\.future\(")
        return not (self._got_placeholders or (self._has_read_layers and saw_values))
