"""Keeps the engine from running the program in another project's Python environment.

Unless Pulumi.yaml names a toolchain, engines from 3.227 take that of any lock file in or above the project's folder.
No option or variable turns that off.
"""

import re
from io import StringIO
from pathlib import Path

from ruamel.yaml import YAML

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.config.project import Project

# In the engine's order of preference.
_LOCK_FILES = ("uv.lock", "poetry.lock")
_LISTS_RANCHSTACK = re.compile(rb'(?m)^name = "ranchstack"')
_OPTION = "`runtime: {name: python, options: {toolchain: pip}}`"


def pin_to_pip(project: Project) -> list[Problem]:
    """Name pip in Pulumi.yaml if the engine would pick an environment that lacks ranchstack. Return the warnings."""
    runtime = project.manifest().get("runtime")
    options = runtime["options"] if isinstance(runtime, dict) and isinstance(runtime.get("options"), dict) else {}
    root = project.folder.resolve()
    locks = (folder / name for name in _LOCK_FILES for folder in (root, *root.parents))
    lock = next(filter(Path.is_file, locks), None)
    if lock is None or "toolchain" in options or _LISTS_RANCHSTACK.search(lock.read_bytes()):
        return []
    path, cause = project.folder / "Pulumi.yaml", f"Pulumi would run the program in the environment of {lock}"
    yaml, text = YAML(), StringIO()
    yaml.preserve_quotes = True
    document = yaml.load(path)
    document["runtime"] = {"name": "python", "options": {**options, "toolchain": "pip"}}
    yaml.dump(document, text)
    try:
        path.write_text(text.getvalue())
    except OSError:
        raise Refused.because(path.name, f"{cause}, which lacks ranchstack. Set {_OPTION}.") from None
    return [Problem(path.name, f"{cause}, which lacks ranchstack, so `toolchain: pip` was added. Commit that change.")]
