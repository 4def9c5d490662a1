"""Runs the world's process: `python -m ranchstack.sandbox.world.daemon FOLDER PROGRAMS`."""

import asyncio
import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from . import control
from .errors import WorldError
from .kubernetes.control_plane import ControlPlanes
from .layout import Layout
from .servers import Servers


async def _run(layout: Layout, programs: Path) -> None:
    for ending in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(ending, _exit, 0)
    servers = Servers(layout, await ControlPlanes.start(layout, programs))
    servers.aws.start()
    front_door = asyncio.create_task(servers.front_door.serve())
    await control.listen(servers)
    # Once the folder is deleted nobody can find this world to stop it.
    while layout.control.exists() and not front_door.done():
        await asyncio.sleep(2)
    if front_door.done():
        front_door.result()


def _exit(status: int) -> None:
    """Exit at once, and kill the children. Their records may have been deleted with the folder."""
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(status)


async def _main(folder: str, programs: str) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        await _run(Layout(Path(folder)), Path(programs))
        _exit(0)
    except WorldError as error:
        print(error, file=sys.stderr, flush=True)
    except Exception:
        logging.exception("The daemon failed.")
    _exit(1)


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
