"""Generates a CA and a certificate for Rancher, which are stored in the stack's state."""

from datetime import datetime

import pulumi_tls as tls
from pulumi import ComponentResource, Output

from ..expiry import early_renewal
from ..providers import tls_options
from .certificate import ServerCertificate

_DAY = 24


def generated_certificate(
    name: str, hostname: str, parent: ComponentResource
) -> tuple[ServerCertificate, Output[datetime]]:
    """Return the certificate, and the time from which `up` renews its leaf."""
    child = tls_options(parent, name)
    ca_key = tls.PrivateKey(f"{name}.ca-key", algorithm="ECDSA", ecdsa_curve="P256", opts=child)
    # Nothing here depends on a setting: a new CA disconnects every downstream cluster.
    ca = tls.SelfSignedCert(
        f"{name}.ca",
        private_key_pem=ca_key.private_key_pem,
        is_ca_certificate=True,
        set_subject_key_id=True,
        allowed_uses=["cert_signing", "crl_signing", "digital_signature"],
        subject={"common_name": "ranchstack Rancher CA"},
        validity_period_hours=3650 * _DAY,
        opts=child,
    )
    key = tls.PrivateKey(f"{name}.key", algorithm="ECDSA", ecdsa_curve="P256", opts=child)
    request = tls.CertRequest(
        f"{name}.request",
        private_key_pem=key.private_key_pem,
        dns_names=[hostname],
        subject={"common_name": "Rancher"},
        opts=child,
    )
    leaf = tls.LocallySignedCert(
        f"{name}.certificate",
        cert_request_pem=request.cert_request_pem,
        ca_private_key_pem=ca_key.private_key_pem,
        ca_cert_pem=ca.cert_pem,
        allowed_uses=["digital_signature", "server_auth"],
        validity_period_hours=365 * _DAY,
        early_renewal_hours=60 * _DAY,
        opts=child,
    )
    return ServerCertificate(chain=leaf.cert_pem, key=key.private_key_pem, ca=ca.cert_pem), early_renewal(leaf)
