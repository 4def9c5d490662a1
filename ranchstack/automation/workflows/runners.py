"""Which runner an environment's jobs need. GitHub's standard ones have no fixed address, and are in no VPC."""

from collections.abc import Iterator

from ranchstack.components.cluster.aks.settings import AksSettings
from ranchstack.components.cluster.rke2.settings import ANYWHERE, Rke2AwsSettings
from ranchstack.components.errors import Problem
from ranchstack.program.config.environment import Environment

STANDARD = "ubuntu-latest"
_SHARED_VARIABLE = "RANCHSTACK_RUNNER"


def chosen_label(environment: Environment) -> str:
    """Returns the expression for the runner that the repository names, which is empty if it names none."""
    return f"vars.{_own_variable(environment)} || vars.{_SHARED_VARIABLE}"


def unreachable(environment: Environment) -> Problem | None:
    """Says why a standard runner could not deploy this environment."""
    if setting := next(_restrictions(environment), None):
        return Problem(
            setting,
            f"GitHub's standard runners cannot reach {environment.name}. Set the repository variable "
            f"{_own_variable(environment)} or {_SHARED_VARIABLE} to the label of a runner that can.",
        )
    return None


def needs_kubelogin(environment: Environment) -> bool:
    cluster = environment.settings.cluster
    return isinstance(cluster, AksSettings) and cluster.entra is not None and not cluster.entra.local_accounts


def _own_variable(environment: Environment) -> str:
    return f"{_SHARED_VARIABLE}_{environment.name.upper().replace('-', '_')}"


def _restrictions(environment: Environment) -> Iterator[str]:
    cluster, restricted = environment.settings.cluster, {}
    if isinstance(cluster, AksSettings):
        restricted = {
            "privateApi": bool(cluster.private_api),
            "authorizedIpRanges": ANYWHERE not in (cluster.authorized_ip_ranges or [ANYWHERE]),
            "internalLoadBalancer": bool(cluster.internal_load_balancer),
        }
    elif isinstance(cluster, Rke2AwsSettings):
        restricted = {
            "api.private": cluster.api.private,
            "api.allowedCidrs": ANYWHERE not in cluster.api.allowed_cidrs,
            "ingress.internal": cluster.ingress.internal,
            "ingress.allowedCidrs": ANYWHERE not in cluster.ingress.allowed_cidrs,
        }
    return (f"cluster.{key}" for key, applies in restricted.items() if applies)
