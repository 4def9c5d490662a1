"""Pins the packages that a job installs. An SDK selects its provider, and a newer provider may replace a resource."""

from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

FILE = "ranchstack-constraints.txt"


def installed_versions() -> str:
    """Return a pip constraints file with every package that ranchstack needs, as it is installed here."""
    versions, seen, pending = {}, set(), [("ranchstack", "")]
    while pending:
        name, extra = entry = pending.pop()
        if entry in seen:
            continue
        seen.add(entry)
        package = distribution(name)
        versions[name] = package.version
        for needed in map(Requirement, package.requires or []):
            if not needed.marker or needed.marker.evaluate({"extra": extra}):
                pending += [(canonicalize_name(needed.name), wanted) for wanted in ("", *needed.extras)]
    # The variable RANCHSTACK_PACKAGE pins ranchstack, and pip comes with the job's Python.
    return "".join(f"{name}=={versions[name]}\n" for name in sorted(versions.keys() - {"ranchstack", "pip"}))
