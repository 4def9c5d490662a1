"""Linters for what ranchstack writes, installed once beside the sandbox's programs."""

import os

from ranchstack.sandbox.toolchain.cache import create_once, entry_name
from ranchstack.sandbox.toolchain.conda import install_packages
from ranchstack.sandbox.toolchain.progress import Progress

PINS = {"actionlint": "1.7.12", "shellcheck": "0.11.0"}


def linters_path():
    """Return a PATH that includes the linters."""
    name = entry_name("linters", repr(PINS))
    prefix = create_once(name, lambda folder: install_packages(folder, PINS, (), Progress(print)), print)
    return f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
