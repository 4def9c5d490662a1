"""Stores the states of an environment, so that later releases are tested against them.

`python -m tests.support.stored_state RELEASE KIND` deploys one of `ENVIRONMENTS` in the sandbox. Run it at each release
whose state has a new form, and never edit an old file. Their keys and passwords belong to sandboxes that are gone.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from .lab import Lab
from .settings import example, sample

FOLDER = Path(__file__).parents[1] / "stored"
KUBECONFIG = "<kubeconfig>"
_SECRET = "4dabf18193072939515e22adb298388d"

_RANCHER_BACKUP = {"versions": {"rancherBackup": "109.0.1+up10.0.1"}, "rancher": {"backup": {"intervalHours": 12}}}
_DRAINED = {"upgrades": {"drain": True}, "bindings": {"deploy": {"localUser": "apps-deploy", "role": "cluster-owner"}}}
ENVIRONMENTS = {
    "single": ("dev", sample()),
    "split-aks": (
        "prod",
        sample("prod", promoteFrom=None, downstream={"edge": {"kind": "imported"}}, **_RANCHER_BACKUP),
    ),
    "rke2": ("prod", example("rke2", versions={"downstream": "v1.34.9+rke2r1"}, downstream={"apps": _DRAINED})),
}


def with_kubeconfigs(data, kubeconfig):
    """A kubeconfig names a port, which means nothing in another sandbox."""
    if isinstance(data, dict) and _SECRET in data:
        return {**data, "plaintext": json.dumps(with_kubeconfigs(json.loads(data["plaintext"]), kubeconfig))}
    if isinstance(data, dict):
        return {key: with_kubeconfigs(value, kubeconfig) for key, value in data.items() if key != "sourcePosition"}
    if isinstance(data, list):
        return [with_kubeconfigs(value, kubeconfig) for value in data]
    return kubeconfig if isinstance(data, str) and (data == KUBECONFIG or "current-context" in data) else data


def load(name):
    """Returns the environment's name, its settings, and the resources of each stack."""
    stored = json.loads((FOLDER / f"{name}.json").read_text())
    # The first files hold one stack, named dev.
    stacks = stored.get("stacks") or {"dev": stored["resources"]}
    return next(iter(stacks)).partition(".")[0], stored["settings"], stacks


def store(release, kind):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RANCHSTACK_SANDBOX_DIR"] = f"{folder}/sandboxes"
        lab = Lab(Path(folder, "project"), *ENVIRONMENTS[kind])
        try:
            stacks = {stack: _resources(lab, stack) for stack in lab.run("up")}
        finally:
            lab.sandbox.down()
    stored = {"settings": lab.config, "stacks": stacks}
    (FOLDER / f"{release}-{kind}.json").write_text(json.dumps(stored, indent=1) + "\n")


def _resources(lab, stack):
    state = json.loads(lab.pulumi("stack", "export", "--show-secrets", "-s", stack).stdout)
    return with_kubeconfigs(state["deployment"]["resources"], KUBECONFIG)


if __name__ == "__main__":
    store(*sys.argv[1:])
