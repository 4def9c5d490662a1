"""What one layer hands to the next: `Output`s from a component or a stack, or any `Input`s of your own."""

from dataclasses import dataclass

from pulumi import Input, Output


@dataclass(frozen=True, kw_only=True)
class SnapshotTarget:
    """What a cluster needs in order to write snapshots."""

    bucket: Input[str]
    region: Input[str]
    endpoint: Input[str]
    """A host name, with no scheme."""
    folder: Input[str]
    access_key: Input[str]
    secret_key: Input[str]
    endpoint_ca: Input[str] = ""
    """PEM. Empty when the endpoint's certificate is publicly trusted."""

    @property
    def prefix(self) -> Output[str]:
        """The folder as RKE2 must get it. RKE2 lists by prefix, so `apps` would take in the snapshots of `apps-eu`."""
        return Output.from_input(self.folder).apply(lambda folder: f"{folder.rstrip('/')}/" if folder else "")


@dataclass(frozen=True, kw_only=True)
class ClusterAccess:
    """The way into a Kubernetes cluster."""

    kubeconfig: Input[str]
    identifier: Input[str]
    """Changes only when the cluster is a different one, so that a new kubeconfig replaces nothing."""


@dataclass(frozen=True, kw_only=True)
class IngressPoint:
    """A cluster's ingress controller. An empty string stands for what is not known."""

    class_name: Input[str] = ""
    """Empty means the cluster's default class."""
    address: Input[str] = ""
    namespace: Input[str] = ""
    pod_name: Input[str] = ""
    """The `app.kubernetes.io/name` label of the controller's pods in `namespace`."""


@dataclass(frozen=True, kw_only=True)
class RancherAccess:
    """The way into Rancher's API."""

    url: Input[str]
    token: Input[str]
    ca_certificate: Input[str] = ""
    """Empty when the certificate is publicly trusted."""


@dataclass(frozen=True, kw_only=True)
class NodeRole:
    """The IAM role of a cluster's nodes."""

    name: Input[str]
