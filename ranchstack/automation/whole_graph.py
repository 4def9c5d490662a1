"""An environment's graph, with the resources that the project's own `__main__.py` adds.

That code runs in another process, so that its imports, output and exits leave the caller as it was.
"""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ranchstack.components.errors import Problem
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.project import Project

from .graph import PlannedResource, in_order, planned_resources

TIMEOUT_SECONDS = 300


@dataclass
class Graph:
    resources: list[PlannedResource] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    calls_run: bool = True


def whole_graph(environment: Environment, environ: Mapping[str, str] | None = None) -> Graph:
    """Return our resources and the project's own. `environ` has the variables that the engine would give its code."""
    project = Project.around(environment.folder)
    graph = _in_another_process(project, environment, environ) if project.has_own_code else Graph()
    if project.exists and not project.program.exists():
        fix = "Create it, with the lines `from ranchstack.program import run` and `run()`."
        graph.problems.append(Problem(project.program.name, f"there is none in {project.program.parent}. {fix}"))
    if all(resource.stack for resource in graph.resources):
        graph.resources += planned_resources(environment)
    return replace(graph, resources=in_order(graph.resources))


def _in_another_process(project: Project, environment: Environment, environ: Mapping[str, str] | None) -> Graph:
    with tempfile.TemporaryDirectory(prefix="ranchstack-") as folder:
        request, answer = Path(folder, "request"), Path(folder, "answer")
        request.write_bytes(pickle.dumps((Project(project.folder.absolute()), environment)))
        command = [sys.executable, "-P", "-m", f"{__package__}.own_program", str(request), str(answer)]
        quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        try:
            done = subprocess.run(command, cwd=project.program.parent, env=environ, timeout=TIMEOUT_SECONDS, **quiet)
            if answer.exists():
                graph: Graph = pickle.loads(answer.read_bytes())
                return graph
            fault = f"it ended Python with status {done.returncode}. Let it run to its last line."
        except subprocess.TimeoutExpired:
            fault = f"it did not finish within {TIMEOUT_SECONDS} s under mocks. It must not wait in a preview."
    return Graph(problems=[Problem(project.program.name, fault)])
