"""The sandbox deploys an environment's own settings through the real engine and providers, to servers on loopback."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from .errors import SandboxError

if TYPE_CHECKING:
    from .sandbox import Rehearsal, Sandbox

__all__ = ["Rehearsal", "Sandbox", "SandboxError"]

_EXTRA = ("aiohttp", "moto", "psutil", "rattler", "trustme")


def __getattr__(name: str) -> object:
    """Import the facade on first use. Without the `sandbox` extra, raise ImportError here and not at a later step."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    for module in _EXTRA:
        if find_spec(module) is None:
            fix = "pip install 'ranchstack[sandbox] @ git+URL'"
            raise ModuleNotFoundError(f"The sandbox needs {module}: {fix}", name=module)
    from . import sandbox

    return getattr(sandbox, name)
