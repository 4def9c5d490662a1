"""The process in which a project's own `__main__.py` runs under mocks. `whole_graph.py` starts it."""

import os
import pickle
import runpy
import sys
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime import config as engine_config

import ranchstack
from ranchstack.components.errors import Problem
from ranchstack.program import OFFLINE_RUN
from ranchstack.program.collector import collect_seldom
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.inputs import UNDECRYPTED
from ranchstack.program.config.project import Project
from ranchstack.program.config.written import engine_text, is_secure, secret_paths
from ranchstack.program.stacks import StackId, stacks_of

from .graph import PlannedResource, Recorder, build_layers, record
from .placeholders import Placeholders
from .whole_graph import Graph

_OURS = Path(ranchstack.__file__).parent
_LEFT_TO_THE_ENGINE = "It may need what only a real run has, so its resources are left to the engine's preview."


class _Config(dict[str, str]):
    """The config as the engine hands it over. It notes whether the program read a secret, which is not decrypted."""

    def __init__(self, written: Mapping[str, Any]) -> None:
        super().__init__({key: engine_text(_sealed(value)) for key, value in written.items()})
        self.secret_keys = [key for key, value in written.items() if list(secret_paths(value))]
        self.gave_a_secret = False

    def __getitem__(self, key: str) -> str:
        self.gave_a_secret |= key in self.secret_keys
        return super().__getitem__(key)


def _sealed(value: Any) -> Any:
    if isinstance(value, dict):
        return UNDECRYPTED if is_secure(value) else {key: _sealed(inner) for key, inner in value.items()}
    return list(map(_sealed, value)) if isinstance(value, list) else value


class _OwnProgram:
    def __init__(self, project: Project, environment: Environment) -> None:
        self._project, self._environment, self._program = project, environment, project.program
        self._written = project.written(environment.name)
        self._graph, self._got_placeholders = Graph(), self._written.imports_esc
        runtime = project.manifest().get("runtime")
        options = (runtime.get("options") or {}) if isinstance(runtime, dict) else {}
        self._has_other_packages = "virtualenv" in options or options.get("toolchain", "pip") != "pip"

    def graph(self) -> Graph:
        """The engine runs the file once for each stack, and its code can tell them apart."""
        graph, stacks = self._graph, stacks_of(self._environment.name, self._environment.settings)
        sys.path.insert(0, str(self._program.parent))
        for stack in stacks:
            graph.resources += [replace(one, stack=stack) for one in self._run(stack, with_layers=False)]
        if stacks and not graph.problems and not graph.warnings:
            # Once more with our layers, because its transformations apply to them too.
            own = {one.urn for one in graph.resources}
            graph.resources += [one for one in self._run(stacks[0], with_layers=True) if one.urn not in own]
        return graph

    def _run(self, stack: StackId, *, with_layers: bool) -> list[PlannedResource]:
        graph, config = self._graph, _Config(self._written.config)
        own = {resource.name for resource in graph.resources} if with_layers else None
        recorder = Recorder(self._environment.name, Placeholders(lambda name: own is None or name in own))
        calls: list[StackId] = []

        def run() -> None:
            calls.append(stack)
            if with_layers:
                pulumi.run(partial(build_layers, self._environment))

        def program() -> None:
            engine_config.set_all_config({}, config.secret_keys)
            engine_config.CONFIG.set(config)
            OFFLINE_RUN.set(run)
            runpy.run_path(str(self._program), run_name="__main__")

        failure = None
        try:
            record(self._environment, stack, recorder, program)
        except BaseException as error:
            failure = error
        # Its modules may create resources as they are imported.
        for name, module in list(sys.modules.items()):
            if self._is_own(getattr(module, "__dict__", {}).get("__file__")):
                del sys.modules[name]
        if not with_layers:  # our layers ask too
            self._got_placeholders |= recorder.was_asked or config.gave_a_secret
        if failure:
            self._report(failure)
            return []
        graph.calls_run &= bool(calls)
        return recorder.planned

    def _report(self, error: BaseException) -> None:
        """An error is a problem only if a real run would have it too."""
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        text = str(error)
        if isinstance(error, SyntaxError):
            frames, text = [*frames, (str(error.filename), error.lineno)], error.msg
        places = [
            f"{os.path.relpath(file, self._project.folder)}:{line}" for file, line in frames if self._is_own(file)
        ]
        place, message = places[-1] if places else self._program.name, f"{type(error).__name__}: {text.rstrip('.')}."
        in_doubt = self._has_other_packages if isinstance(error, ImportError) else self._got_placeholders
        if not in_doubt or isinstance(error, SyntaxError | NameError):
            found, problem = self._graph.problems, Problem(place, message)
        else:
            found, problem = self._graph.warnings, Problem(place, f"under mocks, {message} {_LEFT_TO_THE_ENGINE}")
        if problem not in found:
            found.append(problem)

    def _is_own(self, file: str | None) -> bool:
        path = Path(file or "")
        installed = "site-packages" in path.parts or path.is_relative_to(_OURS)
        return path.is_relative_to(self._project.folder) and not installed


if __name__ == "__main__":
    collect_seldom()
    request, answer = map(Path, sys.argv[1:])
    answer.write_bytes(pickle.dumps(_OwnProgram(*pickle.loads(request.read_bytes())).graph()))
    os._exit(0)  # its code may have left threads running
