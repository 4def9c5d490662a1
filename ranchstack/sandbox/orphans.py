"""Stops the providers and programs of a sandbox that a killed `pulumi` leaves running."""

from contextlib import suppress
from pathlib import Path

import psutil

from .world.processes import kill

_PLUGINS = ("pulumi-resource-", "pulumi-language-", "pulumi-analyzer-")
_PYTHON_HOSTS = ("pulumi-language-python-exec", "pulumi.policy")


def stop_pulumi_processes(pulumi_home: Path) -> None:
    """Kill each engine and plugin that was started with this PULUMI_HOME, which only its own sandbox sets.

    A shell or an editor from `sandbox run` has that variable too, and is left alone.
    """
    for process in psutil.process_iter():
        with suppress(psutil.Error):  # it has exited, or is another user's
            if _is_pulumi(process.cmdline()) and process.environ().get("PULUMI_HOME") == str(pulumi_home):
                kill(process)


def _is_pulumi(command: list[str]) -> bool:
    program, *arguments = [Path(part).name for part in command] or [""]
    if program.lower().startswith("python"):
        return any(argument in _PYTHON_HOSTS for argument in arguments)
    return program == "pulumi" or program.startswith(_PLUGINS)
