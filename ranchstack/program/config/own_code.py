"""The project's `__main__.py`, and whether it does more than call `run()`."""

import ast
from pathlib import Path

_STOCK = [
    ast.dump(ast.parse(text))
    for text in ("from ranchstack.program import run; run()", "import ranchstack.program; ranchstack.program.run()")
]


def has_own_code(program: Path) -> bool:
    """Comments and a docstring are not code."""
    try:
        module = ast.parse(program.read_bytes())
    except FileNotFoundError:
        return False
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return True  # running it says what is wrong
    if ast.get_docstring(module) is not None:
        del module.body[0]
    return len(module.body) != 2 or ast.dump(module) not in _STOCK
