"""Installs the prebuilt programs: the engine, Kubernetes and the Terraform providers."""

from collections.abc import Callable
from pathlib import Path

from .cache import cache_folder, create_once, entry_name
from .errors import ToolchainError
from .progress import Progress

PINS = {
    "pulumi-core": "3.125.0",
    "pulumi-sdk-python": "3.125.0",
    "kubernetes-server": "1.34.3",
    "kubernetes-client": "1.34.3",
    "kubernetes-helm": "3.19.0",
    "kubelogin": "0.2.16",
    "etcd": "3.4.16",
    "terraform-provider-aws": "6.46.0",
    "terraform-provider-azurerm": "4.74.0",
    "terraform-provider-rancher2": "13.1.4",
    "terraform-provider-random": "3.9.0",
    "terraform-provider-tls": "4.3.0",
}
# A second Python at the front of PATH would hide ours, and the sandbox runs no kubelet.
_UNWANTED = ("python", "kubernetes-node")
# The packages also contain these, which take 200 MB and which the sandbox never runs.
_UNUSED_PROGRAMS = ("etcdctl", "kube-aggregator", "kube-scheduler", "kubectl-convert", "mounter")


def install_programs(report: Callable[[str], None]) -> Path:
    """Return the folder with pulumi, etcd, kube-apiserver, kube-controller-manager, kubectl and helm."""

    def fill(prefix: Path) -> None:
        from .conda import install_packages  # rattler is slow to import, and a warm start has no use for it

        report(f"Downloading Pulumi, Kubernetes and the providers (about 650 MB, once) into {cache_folder()}.")
        progress = Progress(report)
        install_packages(prefix, PINS, _UNWANTED, progress)
        for name in _UNUSED_PROGRAMS:
            (prefix / "bin" / name).unlink(missing_ok=True)
        progress("Installed the programs")

    return create_once(entry_name("programs", repr(PINS), repr(_UNWANTED)), fill, report) / "bin"


def terraform_provider(programs: Path, name: str) -> Path:
    """Return the binary of the Terraform provider `name`, given the folder that `install_programs` returned."""
    for binary in programs.parent.glob(f"plugins/*/*/{name}/*/*/terraform-provider-{name}*"):
        return binary
    raise ToolchainError(f"The {name} provider is missing from {programs.parent}. Delete that folder and try again.")
