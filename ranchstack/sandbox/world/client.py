"""Starts, controls and stops a world's daemon, from any process that knows its folder."""

import json
import shutil
import sys
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from filelock import FileLock

from .errors import WorldError
from .faults import Fault, encode
from .layout import Layout
from .processes import DAEMON, Processes

_START_SECONDS = 120
_CALL_SECONDS = 400


class World:
    def __init__(self, folder: Path) -> None:
        self._layout = Layout(folder)
        self._processes = Processes(self._layout)

    @property
    def running(self) -> bool:
        return self._layout.control.exists() and self._processes.find(DAEMON) is not None

    def start(self, programs: Path, charts: Path | None = None) -> None:
        """Start an empty world that outlives the caller, unless one is running.

        `charts` has chart folders or archives to serve in place of ours. If omitted, a running world keeps its own.
        """
        self._layout.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._layout.lock):
            if not self.running:
                self._launch(programs)
        if charts is not None:
            self._call("serve_charts", folder=str(charts.resolve()))

    def stop(self) -> None:
        """Stop every process and delete everything deployed. The logs stay until the next start."""
        if self._layout.folder.exists():
            with FileLock(self._layout.lock):
                self._clear()

    def assume(self, environments: dict[str, dict[str, Any]]) -> None:
        """Simulate the accounts, users and hosts that these settings assume. Other environments are kept."""
        self._call("assume", environments=_plain(environments))

    def environ(self, environment: str | None) -> dict[str, str]:
        """Return variables that point a process at this world, with credentials for that environment's accounts."""
        return dict(self._call("environ", environment=environment))

    def existing_cluster(self, environment: str) -> str:
        """Return the kubeconfig of a cluster that already has an ingress controller."""
        return str(self._call("existing_cluster", environment=environment))

    def existing_rancher(self, environment: str) -> dict[str, str]:
        """Return the `token` and `ca` of an existing Rancher at the environment's `rancher.url`."""
        return dict(self._call("existing_rancher", environment=environment))

    def withhold(self, *things: str) -> None:
        """Set which manual steps have not happened yet: "dns", "nodes" (imports too), "agents" or "deploy-keys".

        "nodes:NAME" and "agents:NAME" apply to one downstream cluster, by the name that it was created with.
        """
        self._call("withhold", things=things)

    def faults(self, *faults: Fault) -> None:
        """Replace the active faults. With no arguments, clear them."""
        self._call("faults", faults=[encode(fault) for fault in faults])

    def clusters(self) -> dict[str, str]:
        """Return an administrator's kubeconfig for each cluster that has nodes, by name."""
        return dict(self._call("clusters"))

    def azure_resources(self) -> list[dict[str, Any]]:
        return list(self._call("azure_resources"))

    def rancher_objects(self, host: str, type: str) -> list[dict[str, Any]]:
        """Return that Rancher's objects of one schema, such as "cloudCredential", with their write-only fields."""
        return list(self._call("rancher_objects", host=host, type=type))

    def rancher_events(self, host: str) -> list[dict[str, Any]]:
        """Return what has happened to that Rancher's RKE2 clusters, oldest first, as `cluster`, `event` and `at`.

        An event is "written" (a new spec for the nodes), "applied" (the nodes run it) or "snapshot".
        """
        return list(self._call("rancher_events", host=host))

    def _launch(self, programs: Path) -> None:
        self._clear()  # a daemon that crashed leaves its children behind
        shutil.rmtree(self._layout.logs, ignore_errors=True)
        command = [sys.executable, "-m", f"{__package__}.daemon", str(self._layout.folder), str(programs.resolve())]
        deadline = time.monotonic() + _START_SECONDS
        try:
            daemon = self._processes.start(DAEMON, command)
            while not self._layout.control.exists():
                if daemon.poll() is not None or time.monotonic() > deadline:
                    log = self._layout.log(DAEMON)
                    last_lines = "".join(log.read_text().splitlines()[-1:])
                    raise WorldError(f"The sandbox's servers did not start. See {log}. {last_lines}".strip())
                time.sleep(0.05)
        except BaseException:
            self._clear()
            raise

    def _clear(self) -> None:
        self._processes.stop_all()
        shutil.rmtree(self._layout.run, ignore_errors=True)

    def _call(self, command: str, **arguments: Any) -> Any:
        if not self.running:
            raise WorldError("The sandbox is not running. Start it with `ranchstack sandbox up`.")
        try:
            control = json.loads(self._layout.control.read_text())
            with closing(HTTPConnection("127.0.0.1", control["port"], timeout=_CALL_SECONDS)) as connection:
                connection.request("POST", f"/{command}", json.dumps(arguments), {"Authorization": control["secret"]})
                answer = json.load(connection.getresponse())
        except (OSError, HTTPException, ValueError) as error:
            raise WorldError(f"The sandbox did not answer ({error}). See {self._layout.log(DAEMON)}.") from error
        if "error" in answer:
            raise WorldError(answer["error"])
        return answer["result"]


def _plain(value: Any) -> Any:
    """YAML allows dates, even as keys, and JSON does not."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)
