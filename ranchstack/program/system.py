"""The operating systems that ranchstack runs on. This module is imported first, so it imports only `sys`."""

import sys

_WINDOWS = (
    "ranchstack does not run on native Windows: it needs POSIX signals, symbolic links and shell scripts. "
    "Install it and Pulumi in WSL (https://learn.microsoft.com/windows/wsl/install), and run them there."
)


def problem() -> str | None:
    """Return why ranchstack cannot run on this system, if it cannot."""
    return _WINDOWS if sys.platform == "win32" else None


def exit_if_unsupported() -> None:
    if message := problem():
        print(message, file=sys.stderr)
        sys.exit(2)
