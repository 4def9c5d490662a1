"""An environment's graph, with the resources that the project's own `__main__.py` adds."""

from collections.abc import Mapping
from dataclasses import replace

from ranchstack.components.errors import Problem
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.project import Project

from .graph import Graph, in_order, planned_resources


def whole_graph(environment: Environment, environ: Mapping[str, str] | None = None) -> Graph:
    """Return our resources and the project's own. `environ` has the variables that the engine would give its code."""
    project = Project.around(environment.folder)
    graph = _with_own_code(environment, environ) if project.has_own_code else Graph(has_all_extensions=True)
    if project.exists and not project.program.exists():
        fix = "Create it, with the lines `from ranchstack.program import run` and `run()`."
        graph.problems.append(Problem(project.program.name, f"there is none in {project.program.parent}. {fix}"))
    if all(resource.stack for resource in graph.resources):
        graph.resources += planned_resources(environment)
    return replace(graph, resources=in_order(graph.resources))


def _with_own_code(environment: Environment, environ: Mapping[str, str] | None) -> Graph:
    from .own_graph import own_graph
    from .own_program import OwnProgram, ProgramDied

    program = OwnProgram(environment)
    try:
        return program.in_another_process(own_graph, environ)
    except ProgramDied as error:
        return Graph(problems=[Problem(program.project.program.name, str(error))])
