"""A new project, from the settings files that ranchstack ships."""

import json
import re
from pathlib import Path

from ranchstack.automation import Problem, Project, Refused
from ranchstack.automation.workflows import runners
from ranchstack.automation.workflows.files import actionlint_settings, github_files
from ranchstack.components.naming import physical_name
from ranchstack.program.config import schema

_SAMPLE = Path(__file__).with_name("sample")
_PROGRAM = "from ranchstack.program import run\n\nrun()\n"
_IGNORED = ["__pycache__/", ".venv/", "Pulumi.*.*.yaml", "*.kubeconfig", ".ranchstack/"]


def project_files(name: str) -> dict[str, str]:
    files = {path.name: path.read_text() for path in sorted(_SAMPLE.glob("*.yaml"))}
    # Quoted, because a folder may be called 2024 or true.
    files["Pulumi.yaml"] = re.sub(r"(?m)^name: .*", f'name: "{name}"', files["Pulumi.yaml"])
    return {**files, "__main__.py": _PROGRAM, schema.FILE: json.dumps(schema.file_schema(), indent=2) + "\n"}


def write_project(folder: Path) -> list[str]:
    """Returns the names of the files written. Overwrites nothing."""
    files = project_files(physical_name(folder.resolve().name, limit=30) or "platform")
    _write_new(folder, files, "Choose another folder.")
    ignore = folder / ".gitignore"
    lines = ignore.read_text().splitlines() if ignore.exists() else []
    ignore.write_text("".join(f"{line}\n" for line in [*lines, *(line for line in _IGNORED if line not in lines)]))
    return [*files, ignore.name]


def write_workflows(folder: Path) -> tuple[list[str], list[Problem]]:
    """Returns the names of the files written, and a warning for each environment that needs a runner of its own."""
    project = Project(folder)
    environments = [project.load(name) for name in project.environments()]
    files = github_files(environments)
    if not any(folder.glob(".github/actionlint.y*ml")):
        files[".github/actionlint.yaml"] = actionlint_settings()
    _write_new(folder, files, "Delete it to have it written again.")
    return list(files), list(filter(None, map(runners.unreachable, environments)))


def _write_new(folder: Path, files: dict[str, str], cure: str) -> None:
    if taken := [name for name in files if (folder / name).exists()]:
        raise Refused(Problem(str(folder / name), f"exists already. {cure}") for name in taken)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
