"""Which Python the engine runs the program and the policy pack with."""

import sys
from pathlib import Path

VARIABLE = "RANCHSTACK_PYTHON"


def for_the_engine() -> dict[str, str]:
    """Variables that name this one, behind a script that answers the engine's `pip list` with no packages.

    That list takes a fifth of a short run, and has the engine download the plugin of every SDK that is installed.
    Without it, the engine downloads each plugin when a stack first uses it, in the version that the SDK names.
    """
    return {"PULUMI_PYTHON_CMD": str(Path(__file__).with_name("python.sh")), VARIABLE: sys.executable}
