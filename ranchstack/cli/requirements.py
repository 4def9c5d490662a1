"""Builds a new project's requirements.txt.

ranchstack is not on PyPI, so the file names it only with a URL. By name alone, pip would fetch somebody else's package.
"""

import json
from importlib.metadata import distribution
from typing import Any
from urllib.parse import urlsplit

from ranchstack.automation.workflows.constraints import installed_versions

_BY_URL = "ranchstack @ git+<URL of its repository>@<commit>"


def requirements() -> str:
    """Return the file's text: ranchstack from where it was installed, and each dependency at its installed version."""
    package = distribution("ranchstack")
    origin = json.loads(package.read_text("direct_url.json") or "null")
    return (
        f"# ranchstack {package.version} is not on PyPI. Always name it with a URL.\n{own_requirement(origin)}\n\n"
        f"# Each Pulumi SDK selects its provider's version, so preview after you change these.\n{installed_versions()}"
    )


def own_requirement(origin: dict[str, Any] | None) -> str:
    """Return the lines for ranchstack itself. `origin` is the installer's record of the source, as in PEP 610."""
    if origin is None:
        return f"# Its source is unknown. Complete the next line and uncomment it:\n# {_BY_URL}"
    url = _without_credentials(origin["url"])
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if subdirectory := origin.get("subdirectory"):
        url += f"#subdirectory={subdirectory}"
    if urlsplit(origin["url"]).scheme == "file":
        return f"# This path works only on this machine. To share the project, use: {_BY_URL}\nranchstack @ {url}"
    return f"ranchstack @ {url}"


def _without_credentials(url: str) -> str:
    """Drop the login and the query, which may carry a token. An SSH URL needs its user name, which is no secret."""
    parts = urlsplit(url)
    user = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    return f"{parts.scheme}://{user}{parts.netloc.rpartition('@')[2]}{parts.path}"
