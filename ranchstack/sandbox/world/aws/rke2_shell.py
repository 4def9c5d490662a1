"""Applies the commands of a restore to a stand-in server. No shell runs: each line is matched as text."""

import re
import shlex
from collections.abc import Iterable

from .rke2_boot import Datastore, Server

# They change files and variables that the stand-in does not have.
_NO_EFFECT = ("export ", "printf ", "rm -f ", "sed ")


class CommandFailed(Exception):
    """The message is what the command wrote to standard error."""


def run(server: Server, line: str, datastores: Iterable[Datastore]) -> None:
    """Run one line. This blocks, so it runs in a thread."""
    if line.startswith("systemctl stop "):  # RKE2's unit leaves its containers running
        server.follows_plan &= "ranchstack-server.timer" not in line
    elif line.endswith("/rke2-killall.sh"):
        server.running = False
    elif line.startswith("systemctl start ranchstack-server."):
        server.read_plan()
        server.follows_plan |= "ranchstack-server.timer" in line
    elif line.startswith("tar --extract ") and server.plan:
        server.installed = server.plan.version
    elif line.startswith("rm -rf /var/lib/rancher/rke2/server/"):
        folders = set(re.findall(r"\w+", line))
        server.database = None if "db" in folders else server.database
        server.bootstrap = None if {"tls", "cred"} <= folders else server.bootstrap
    elif "--cluster-reset-restore-path=" in line:
        [name] = (word.partition("=")[2] for word in shlex.split(line) if "-restore-path=" in word)
        _reset(server, name, datastores)
    elif not line.startswith(_NO_EFFECT):
        raise CommandFailed("the sandbox does not simulate this command")


def _reset(server: Server, snapshot: str, datastores: Iterable[Datastore]) -> None:
    if server.installed is None:
        raise CommandFailed("/usr/local/bin/rke2: No such file or directory")
    if server.running:
        raise CommandFailed("etcd's ports are in use")
    ours = (one for one in datastores if one.keys_parameter == server.keys_parameter)
    if (source := next((one for one in ours if snapshot in one.snapshots), None)) is None:
        raise CommandFailed(f"no snapshot {snapshot} can be decrypted with this server's token")
    source.minor, source.peers = source.snapshots[snapshot], {server.id}
    server.database = server.bootstrap = source
