"""Builds the environment of a rehearsal's processes from scratch, so that no real credential can reach them."""

import os
import site
import sys
from pathlib import Path

from ranchstack.program import interpreter

from . import files

# These say how to display things, who is running and where Python's packages are; none grants access to anything.
_KEPT = ("TERM", "COLORTERM", "NO_COLOR", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "PYTHONPATH")


def isolated_environ(
    *, home: Path, pulumi_home: Path, backend: Path, programs: Path, passphrase: str
) -> dict[str, str]:
    environ = {name: os.environ[name] for name in _KEPT if name in os.environ}
    if site.ENABLE_USER_SITE:
        # Python would look under the new HOME for what `pip install --user` installed.
        environ["PYTHONUSERBASE"] = site.getuserbase()
    # A folder with another `pulumi`, to rehearse on the engine that production uses.
    other_engine = filter(None, [os.environ.get("RANCHSTACK_SANDBOX_ENGINE")])
    search_path = [*other_engine, str(programs), str(Path(sys.executable).parent), *os.get_exec_path()]
    return environ | {
        "HOME": str(home),
        # For a user's own code, which can then skip what the sandbox cannot rehearse. Ours never reads it.
        "RANCHSTACK_IN_SANDBOX": "1",
        "PATH": os.pathsep.join(dict.fromkeys(search_path)),
        "PULUMI_HOME": str(pulumi_home),
        "PULUMI_BACKEND_URL": backend.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": passphrase,
        **interpreter.for_the_engine(),
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
        # Each of the many Go programs spends a fifth of its start on collecting garbage otherwise.
        "GOGC": "400",
        # The official provider takes this as the input enablePatchForce, which our components set. Ours is older.
        "PULUMI_K8S_ENABLE_PATCH_FORCE": "true",
        "HELM_CACHE_HOME": str(home / "helm" / "cache"),
        "HELM_CONFIG_HOME": str(home / "helm" / "config"),
        "HELM_DATA_HOME": str(home / "helm" / "data"),
        # A cloud machine's own identity needs no credentials, and its endpoint bypasses proxies.
        "AWS_EC2_METADATA_DISABLED": "true",
        "ARM_USE_MSI": "false",
        "ARM_USE_CLI": "false",
        "ARM_USE_OIDC": "false",
    }


def with_uncached_helm_repository(home: Path) -> dict[str, str]:
    """Return variables that give the Kubernetes provider a Helm repository with no cached index, as laptops have.

    One such entry fails every chart's download, unless the program keeps the provider from reading the list.
    """
    repositories = home / "helm" / "uncached.yaml"
    files.write(repositories, "repositories:\n  - {name: unrelated, url: 'https://charts.example.com/unrelated'}\n")
    return {"PULUMI_K8S_HELM_REPOSITORY_CONFIG_PATH": str(repositories)}
