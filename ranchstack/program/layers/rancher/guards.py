"""Refuses changes to Rancher that would cut off its downstream clusters."""

from collections.abc import Collection, Iterator

from ranchstack.components.downstream.support import rke1_refusal
from ranchstack.components.errors import Problem
from ranchstack.components.rancher import pem
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM_KINDS
from ranchstack.program.outputs import Outputs
from ranchstack.program.request import how_to_allow

from .inputs import RancherInputs
from .outputs import API_TOKEN, CA_CERTIFICATE, RANCHER_URL

_GENERATED = "CN=ranchstack Rancher CA"


def identity_problems(environment: Environment, deployed: Outputs, consent: Collection[str]) -> Iterator[Problem]:
    """Every downstream agent is tied to Rancher's address and to a digest of its CA."""
    rancher = environment.settings.installed_rancher
    # Before the first login no cluster can have joined, and a mistyped name can be corrected freely.
    if rancher is None or not API_TOKEN.is_in(deployed):
        return
    harm = "would disconnect every downstream cluster until its agents are deployed again"
    url = RANCHER_URL.of(deployed)
    if url != f"https://{rancher.hostname}" and "new-hostname" not in consent:
        fix = f"To go ahead, {how_to_allow('new-hostname')}."
        yield Problem("rancher.hostname", f"Rancher is at {url}, and a new name {harm}. {fix}")
    if not _keeps_ca(environment, CA_CERTIFICATE.of(deployed)) and "new-ca" not in consent:
        fix = f"A new certificate from the same CA needs no consent. To go ahead, {how_to_allow('new-ca')}."
        yield Problem("rancher.tls", f"this is another CA than Rancher has, which {harm}. {fix}")


def _keeps_ca(environment: Environment, before: str) -> bool:
    rancher = environment.settings.installed_rancher
    if rancher and rancher.tls.source == "generated":
        return bool(before) and pem.read_certificates(before)[0].subject.rfc4514_string() == _GENERATED
    certificate = environment.inputs_of(RancherInputs).certificate
    return before == ((certificate and certificate.ca) or "")


def rke1_problems(settings: EnvironmentSettings, deployed: Outputs) -> Iterator[Problem]:
    """Refuse an upgrade to a Rancher that cannot manage the RKE1 clusters which still run."""
    version = settings.versions.rancher
    rke1 = [name for name, kind in DOWNSTREAM_KINDS.entries(deployed).items() if kind == "rke1"]
    if rke1 and settings.installed_rancher and version and rke1_refusal(version):
        fix = "Take two steps: remove it and run `up`, then upgrade."
        yield Problem("versions.rancher", f"Rancher {version} cannot manage RKE1, which {rke1[0]} still is. {fix}")
