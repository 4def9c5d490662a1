"""Tests a new deploy key with git, in a pod like Flux v1's own. Flux itself can use only one key."""

import math

from ...errors import NotReady
from ...kube.reader import POD, Object, Reader
from .checks import flags_of

_KEY_VOLUME = "git-key"
# A dry run sends nothing, but a host rejects a read-only key before that.
SCRIPT = """\
set -e
cd "$(mktemp -d)"
git clone --quiet --bare --depth 1 --branch "$2" -- "$1" .
if [ "$3" = write ]; then git push --quiet --dry-run origin HEAD:refs/tags/ranchstack-key-trial; fi
"""
_DAEMON_FIELDS = ("args", "ports", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle")


class GitFailed(Exception):
    """git failed, and the message is its output."""


def pod_spec(deployment: Object, secret: str, seconds: float) -> Object:
    """Return a pod with Flux's own image, host keys and variables, and with the key in `secret`."""
    spec, flags = deployment["spec"]["template"]["spec"], flags_of(deployment)
    if all(volume["name"] != _KEY_VOLUME for volume in spec.get("volumes", [])):
        raise NotReady(f"Flux's pod has no volume {_KEY_VOLUME}, so its key cannot be exchanged")
    access = "read" if flags.get("--git-readonly") in ("", "true") else "write"
    container = {field: value for field, value in spec["containers"][0].items() if field not in _DAEMON_FIELDS}
    container |= {
        "command": ["sh", "-c", SCRIPT, "trial", flags["--git-url"], flags["--git-branch"], access],
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    volumes = [
        {**volume, "secret": {**volume["secret"], "secretName": secret}} if volume["name"] == _KEY_VOLUME else volume
        for volume in spec["volumes"]
    ]
    once = {"restartPolicy": "Never", "activeDeadlineSeconds": math.ceil(seconds)}
    return {**spec, **once, "containers": [container], "volumes": volumes}


async def require_success(cluster: Reader, namespace: str, name: str) -> None:
    """Require that git's container succeeded. An injected sidecar could keep the pod itself running."""
    pod = await cluster.get(POD, namespace, name)
    ours = (one for one in pod["spec"]["containers"] if SCRIPT in one.get("command", []))
    states = {one["name"]: one.get("state", {}) for one in pod.get("status", {}).get("containerStatuses", [])}
    terminated = states.get(next(ours)["name"], {}).get("terminated")
    if not terminated:
        raise NotReady(f"the pod {namespace}/{name} has not finished{await cluster.last_warning(pod)}")
    if terminated["exitCode"]:
        raise GitFailed(
            " ".join(terminated.get("message", "").split()) or f"git exited with status {terminated['exitCode']}"
        )
