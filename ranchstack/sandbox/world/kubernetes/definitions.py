"""Installs CustomResourceDefinitions for a stand-in, as its controller would."""

from .api import Kind, KubernetesApi

DEFINITIONS = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")


async def define(api: KubernetesApi, kind: Kind, scope: str) -> None:
    """Define `kind` with a schema that accepts anything, unless it is defined already."""
    group, version = kind.api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind.name, "plural": kind.plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    await api.create(DEFINITIONS, {"metadata": {"name": f"{kind.plural}.{group}"}, "spec": spec})
