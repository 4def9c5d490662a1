"""Computes the names of the bucket's users and folders. Users' state depends on them: never change a result."""

from collections.abc import Iterable, Iterator

from ..errors import Problem
from ..naming import physical_name


def user_name(name_prefix: str, cluster: str) -> str:
    return physical_name(name_prefix, "etcd", cluster, limit=64)


def user_clashes(clusters: Iterable[str]) -> Iterator[Problem]:
    """Yield a problem for each cluster whose user would have the name of an earlier one's."""
    owners: dict[str, str] = {}
    for cluster in clusters:
        if (owner := owners.setdefault(user_name("", cluster), cluster)) != cluster:
            yield Problem(
                f"downstream.{cluster}",
                f"its IAM user would have the same name as that of {owner}, because several hyphens count as one. "
                "Choose another name.",
            )


def default_folder(name_prefix: str) -> str:
    """Return the folder of an environment in a bucket that others may share."""
    return physical_name(name_prefix, limit=63)
