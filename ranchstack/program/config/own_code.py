"""A project's own code: whether `__main__.py` does more than call `run()`, and where in it an error comes from."""

import ast
import os
import traceback
from collections.abc import Iterator
from pathlib import Path

_OURS = Path(__file__).parents[2]
_STOCK = [
    ast.dump(ast.parse(text))
    for text in ("from ranchstack.program import run; run()", "import ranchstack.program; ranchstack.program.run()")
]


def has_own_code(program: Path) -> bool:
    """Return whether `program` does more than call `run()`. Comments and a docstring are not code."""
    try:
        module = ast.parse(program.read_bytes())
    except FileNotFoundError:
        return False
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return True  # running it says what is wrong
    if ast.get_docstring(module) is not None:
        del module.body[0]
    return len(module.body) != 2 or ast.dump(module) not in _STOCK


def modules_in(folder: Path, seen: set[Path] | None = None) -> Iterator[Path]:
    """Find the Python files in and below `folder`, but not in hidden folders or Python environments."""
    seen = set() if seen is None else seen
    is_environment = any((folder / marker).exists() for marker in ("pyvenv.cfg", "conda-meta"))
    if folder.resolve() not in seen and not is_environment:
        seen.add(folder.resolve())
        yield from folder.glob("*.py")
        for inner in sorted(folder.glob("[!.]*/")):
            yield from modules_in(inner, seen)


def is_own_file(file: str | None, folder: Path) -> bool:
    """Return whether `file` is a module of the project in `folder`, and not of a package that is installed there."""
    path = Path(file or "").absolute()
    installed = "site-packages" in path.parts or path.is_relative_to(_OURS)
    in_project = path.is_relative_to(folder.absolute()) or path.resolve().is_relative_to(folder.resolve())
    return path.suffix == ".py" and in_project and not installed


def place_of(error: BaseException, folder: Path) -> str | None:
    """Return the last file and line of the project in the traceback, as `extras/teams.py:12`."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((str(error.filename), error.lineno))
    for file, line in reversed(frames):
        if is_own_file(file, folder):
            return f"{os.path.relpath(Path(file).parent.resolve() / Path(file).name, folder.resolve())}:{line}"
    return None
