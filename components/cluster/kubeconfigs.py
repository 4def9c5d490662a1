"""Reads a kubeconfig's current context, and builds a kubeconfig for the same cluster with other credentials."""

import io
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML

from ..reading import load_yaml


def current_cluster(kubeconfig: str) -> dict[str, Any]:
    return dict(_current(kubeconfig, "cluster")["cluster"])


def current_user(kubeconfig: str) -> dict[str, Any]:
    return dict(_current(kubeconfig, "user")["user"])


def with_user(kubeconfig: str, name: str, user: Mapping[str, Any], namespace: str | None = None) -> str:
    """Return a kubeconfig with the current cluster, the given user and none of the old credentials."""
    cluster = _current(kubeconfig, "cluster")
    context = {"cluster": cluster["name"], "user": name, **({"namespace": namespace} if namespace else {})}
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [cluster],
        "users": [{"name": name, "user": dict(user)}],
        "contexts": [{"name": cluster["name"], "context": context}],
        "current-context": cluster["name"],
    }
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1_000_000
    yaml.dump(document, text)
    return text.getvalue()


def _current(kubeconfig: str, part: str) -> dict[str, Any]:
    try:
        document = load_yaml(kubeconfig)
        contexts = {entry["name"]: entry["context"] for entry in document["contexts"]}
        entries = {entry["name"]: entry for entry in document[f"{part}s"]}
        return dict(entries[contexts[document["current-context"]][part]])
    except Exception:  # the text is secret, so no part of it is repeated
        raise ValueError(f"The cluster's kubeconfig has no current {part}.") from None
