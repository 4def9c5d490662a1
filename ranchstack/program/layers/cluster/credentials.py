"""The management cluster's certificates and kubeconfigs."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from ranchstack.components.cluster.kubeconfigs import current_cluster, current_user
from ranchstack.components.rancher import pem
from ranchstack.components.rancher.tokens import Span
from ranchstack.program.health.expiry import Expiring, certificate_lifetime, served_lifetime
from ranchstack.program.outputs import Outputs

from .outputs import ACCOUNT_KUBECONFIGS, KUBECONFIG


def cluster_credentials(environment: str, outputs: Outputs) -> Iterator[Expiring]:
    if not (kubeconfig := KUBECONFIG.get(outputs)):
        return
    cluster, refresh = current_cluster(kubeconfig), f"`ranchstack up {environment} --refresh`"
    if ca := cluster.get("certificate-authority-data"):
        fix = f"Rotate the cluster's CA with its own tools, then run {refresh}"
        yield Expiring("cluster.ca", partial(certificate_lifetime, ca), fix)
        if "tls-server-name" not in cluster:
            fix = "Restart RKE2 on each server in turn, which renews it. AKS renews its own"
            yield Expiring("cluster.api-certificate", partial(_api_lifetime, cluster["server"], ca), fix)
    yield from _user("cluster.kubeconfig", kubeconfig, f"Set the secret kubeconfig again or, for AKS, run {refresh}")
    for name, text in ACCOUNT_KUBECONFIGS.entries(outputs).items():
        yield from _user(f"cluster.{name}.account", text, None)


def _user(name: str, kubeconfig: str, fix: str | None) -> Iterator[Expiring]:
    user = current_user(kubeconfig)
    if certificate := user.get("client-certificate-data"):
        yield Expiring(name, partial(certificate_lifetime, certificate), fix)
    elif token := user.get("token"):
        yield Expiring(name, partial(_token_lifetime, token), fix)


async def _api_lifetime(server: str, ca_data: str) -> Span:
    return await served_lifetime(server, pem.write_certificates(pem.read_certificates(ca_data)))


async def _token_lifetime(token: str) -> Span:
    """Read it from the token: a Kubernetes token that expires is a JWT."""
    with suppress(ValueError, LookupError, TypeError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return datetime.fromtimestamp(claims.get("iat", 0), UTC), datetime.fromtimestamp(claims["exp"], UTC)
    return None
