"""The provider, namespaces and Helm releases, as every component makes them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import pulumi_kubernetes as k8s
from pulumi import ComponentResource, Input, Output, ResourceOptions, RunError

from ..access import ClusterAccess
from ..errors import Refused
from ..outputs import after
from .images import version_problems

_HELM_TIMEOUT_SECONDS = 1800
# Helm fails every download if any repository in the user's own list has no cached index, and we name ours by URL.
# A plain map, because the SDK's class would copy this machine's PULUMI_K8S_HELM_* variables into the state.
_NO_HELM_REPOSITORIES: Any = {"repositoryConfigPath": "/dev/null"}


def child_options(component: ComponentResource, name: str, cluster: ClusterAccess) -> ResourceOptions:
    """Options for Kubernetes children: the provider that `component` was given, or else one for `cluster`."""
    provider = component.get_provider("kubernetes:core/v1:Namespace") or k8s.Provider(
        f"{name}.kubernetes",
        kubeconfig=Output.secret(cluster.kubeconfig).apply(_not_empty),
        cluster_identifier=cluster.identifier,
        enable_secret_mutable=True,
        # A field that was edited by hand belongs to kubectl, and could not be put back otherwise.
        enable_patch_force=True,
        # A namespace may be there already, or have been kept by an earlier destroy.
        upsert_existing_objects=True,
        helm_release_settings=_NO_HELM_REPOSITORIES,
        opts=ResourceOptions(parent=component),
    )
    return ResourceOptions(parent=component, provider=provider)


def _not_empty(kubeconfig: Any) -> str:
    if not str(kubeconfig or "").strip():
        raise RunError("The kubeconfig is empty, so the provider would use this machine's own. Give the cluster's.")
    return str(kubeconfig)


def kept_namespace(name: str, namespace: str, opts: ResourceOptions) -> Output[str]:
    """A namespace that destroy leaves: with its controllers gone, finalizers would hold it for ever."""
    made = k8s.core.v1.Namespace(
        f"{name}.namespace", metadata={"name": namespace}, opts=opts.merge(ResourceOptions(retain_on_delete=True))
    )
    return after(namespace, made)


def outliving_rancher(opts: ResourceOptions) -> ResourceOptions:
    """For what could only be deleted after Rancher, when its finalizers and its webhook have nobody to answer."""
    return opts.merge(ResourceOptions(retain_on_delete=True))


def secret(
    name: str,
    secret_name: str,
    namespace: Input[str],
    data: Mapping[str, Input[str]],
    opts: ResourceOptions,
    kind: str = "Opaque",
    annotations: Mapping[str, Input[str]] | None = None,
) -> k8s.core.v1.Secret:
    return k8s.core.v1.Secret(
        f"{name}.{secret_name}",
        metadata=k8s.meta.v1.ObjectMetaArgs(name=secret_name, namespace=namespace, annotations=annotations),
        type=kind,
        string_data=data,
        # The name is fixed, so a successor cannot be made first.
        opts=opts.merge(ResourceOptions(delete_before_replace=True)),
    )


def checksum(*parts: Input[Any]) -> Output[str]:
    """For a pod's annotation, so that it restarts when what it reads only once changes. Secret if a part is."""
    return Output.all(*parts).apply(
        lambda known: hashlib.sha256(json.dumps(known, sort_keys=True).encode()).hexdigest()
    )


def release(
    name: str,
    *,
    chart: str,
    repository: str,
    version: Input[str],
    namespace: Input[str],
    values: Mapping[str, Any],
    opts: ResourceOptions,
    release_name: str | None = None,
    wait: bool = True,
) -> k8s.helm.v3.Release:
    """A real Helm release, hooks included. Without `wait` the caller checks readiness, and can say what is wrong."""
    # The program has refused these before its first resource. This holds for components used as a library.
    if problems := version_problems(chart, values, f"{chart}.values", version if isinstance(version, str) else None):
        raise Refused(problems)
    in_registry = repository.startswith("oci://")
    return k8s.helm.v3.Release(
        f"{name}.{chart}",
        name=release_name or chart,
        chart=f"{repository}/{chart}" if in_registry else chart,
        repository_opts=None if in_registry else {"repo": repository},
        version=version,
        namespace=namespace,
        values=values,
        skip_await=not wait,
        timeout=_HELM_TIMEOUT_SECONDS,
        max_history=10,
        opts=opts,
    )
