"""Installs conda-forge packages without conda."""

import asyncio
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from rattler import Gateway, RepoDataRecord, VirtualPackage, install, solve

from .errors import ToolchainError
from .progress import INTERVAL_SECONDS, Progress

CHANNEL = "conda-forge"


def install_packages(prefix: Path, pins: Mapping[str, str], without: Collection[str], progress: Progress) -> None:
    """Install the pinned packages into `prefix`, with their dependencies except the packages in `without`."""
    # Beside the prefix and not in it, so that finished downloads outlive an interrupted run.
    downloads = prefix.with_name(f"{prefix.name}.downloads")

    async def solve_and_install() -> None:
        records = await solve(
            [CHANNEL],
            [f"{name}={version}" for name, version in pins.items()],
            gateway=Gateway(cache_dir=downloads / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(_needed(records, pins, without), prefix, cache_dir=downloads / "packages", show_progress=False)

    async def watch() -> None:
        task = asyncio.create_task(solve_and_install())
        while not (await asyncio.wait([task], timeout=INTERVAL_SECONDS))[0]:
            progress(f"Still downloading from {CHANNEL}")
        # rattler's exceptions share no base class but this one.
        if isinstance(error := task.exception(), Exception):
            raise ToolchainError(
                f"Could not install from {CHANNEL}: {str(error).strip()}\n"
                "Check the network and the free disk space, then run the command again; it keeps what it downloaded."
            ) from error
        task.result()

    asyncio.run(watch())
    shutil.rmtree(downloads)


def _needed(records: list[RepoDataRecord], roots: Collection[str], without: Collection[str]) -> list[RepoDataRecord]:
    solved = {record.name.normalized: record for record in records}
    needed: dict[str, RepoDataRecord] = {}
    pending = list(roots)
    while pending:
        name = pending.pop()
        if name in solved and name not in needed and name not in without:
            needed[name] = solved[name]
            pending += [dependency.split()[0] for dependency in solved[name].depends]
    return list(needed.values())
