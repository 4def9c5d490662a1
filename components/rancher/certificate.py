"""Verifies a supplied certificate, and puts its chain in the order that an ingress and Rancher's agents need."""

import re
import warnings
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import certifi
from cryptography import x509
from cryptography.x509 import verification
from cryptography.x509.oid import ExtendedKeyUsageOID
from pulumi import Input

from . import pem


class CertificateError(ValueError):
    """A certificate is unusable. `part` is what to fix: "certificate", "key", "ca" or "hostname"."""

    def __init__(self, part: str, message: str) -> None:
        self.part = part
        super().__init__(message)


@dataclass(frozen=True, kw_only=True)
class ServerCertificate:
    chain: Input[str]
    """The leaf and then its intermediates, as PEM."""
    key: Input[str]
    ca: Input[str] | None
    """The root as PEM, or None if it is publicly trusted."""

    @classmethod
    def checked(cls, *, hostname: str, certificate: str, key: str | None, ca: str | None = None) -> "ServerCertificate":
        """Verify PEM texts in any order. If the key cannot be read, pass None to verify the rest."""
        bundle = _certificates("certificate", certificate)
        authorities = _certificates("ca", ca) if ca is not None else []
        leaf = _leaf(bundle)
        canonical_key = "" if key is None else _matching_key(key, leaf)
        _require_name(leaf, hostname)
        _require_dates("certificate", leaf)
        chain, private = _build_chain(leaf, bundle, authorities, hostname)
        # Every root that was named is kept: during a change of CA, agents must trust both.
        roots = dict.fromkeys([chain[-1], *filter(_is_self_signed, authorities)])
        return cls(
            chain=pem.write_certificates(chain[:-1] or chain),
            key=canonical_key,
            ca=pem.write_certificates(sorted(roots, key=lambda root: root.serial_number)) if private else None,
        )


def _certificates(part: str, text: str) -> list[x509.Certificate]:
    try:
        return pem.read_certificates(text)
    except ValueError as error:
        raise CertificateError(part, str(error)) from None


def _is_self_signed(certificate: x509.Certificate) -> bool:
    return certificate.subject == certificate.issuer


def _is_authority(certificate: x509.Certificate) -> bool:
    return any(isinstance(found.value, x509.BasicConstraints) and found.value.ca for found in certificate.extensions)


def _names(certificate: x509.Certificate) -> list[str]:
    lists = (found.value for found in certificate.extensions if isinstance(found.value, x509.SubjectAlternativeName))
    return [name.lower() for names in lists for name in names.get_values_for_type(x509.DNSName)]


def _leaf(bundle: list[x509.Certificate]) -> x509.Certificate:
    # `openssl req -x509` marks even a server's own certificate as an authority.
    leaves = [one for one in bundle if not _is_authority(one)] or [one for one in bundle if _names(one)]
    if not leaves:
        raise CertificateError("certificate", "this contains only CA certificates. Add the server's own.")
    if len(leaves) > 1:
        raise CertificateError("certificate", f"this contains {len(leaves)} server certificates. Keep only Rancher's.")
    return leaves[0]


def _matching_key(text: str, leaf: x509.Certificate) -> str:
    try:
        key = pem.read_key(text)
    except ValueError as error:
        raise CertificateError("key", str(error)) from None
    if key.public_key() != leaf.public_key():
        raise CertificateError("key", "this is not the certificate's key. Give the one that it was requested with.")
    return pem.write_key(key)


def _require_name(leaf: x509.Certificate, hostname: str) -> None:
    names = _names(leaf)
    if not {hostname, re.sub(r"^[^.]+", "*", hostname)} & set(names):
        covered = ", ".join(names) or "no subject alternative name (a common name does not count)"
        message = f"the certificate covers {covered}, which does not match {hostname}. Issue one that names it."
        raise CertificateError("hostname", message)


def _require_dates(part: str, certificate: x509.Certificate) -> None:
    name, now = certificate.subject.rfc4514_string() or "the certificate", datetime.now(UTC)
    if now > certificate.not_valid_after_utc:
        raise CertificateError(part, f"{name} expired on {certificate.not_valid_after_utc:%Y-%m-%d}. Renew it.")
    if now < certificate.not_valid_before_utc:
        start = f"{certificate.not_valid_before_utc:%Y-%m-%d %H:%M} UTC"
        raise CertificateError(part, f"{name} is not valid before {start}. Wait, or check this machine's clock.")


def _build_chain(
    leaf: x509.Certificate, bundle: list[x509.Certificate], authorities: list[x509.Certificate], hostname: str
) -> tuple[list[x509.Certificate], bool]:
    """Return the chain from leaf to root, and whether that root is a private one."""
    known = [*bundle, *authorities]
    if authorities:
        # Prefer a given root, so that the result does not depend on which file has the intermediates.
        anchors = [(list(filter(_is_self_signed, authorities)) or authorities, True)]
    else:
        anchors = [(_public_roots(), False), (list(filter(_is_self_signed, bundle)), True)]
    failure = ""
    for roots, private in anchors:
        if roots:
            try:
                return _verifier(roots, hostname).verify(leaf, known), private
            except verification.VerificationError as error:
                failure = str(error)

    by_subject = {one.subject: one for one in known}
    last = leaf
    while last.issuer in by_subject and not _is_self_signed(last):
        last = by_subject.pop(last.issuer)
        _require_dates("ca" if last in authorities else "certificate", last)
    if _is_self_signed(last) and (last in authorities or not authorities):
        raise CertificateError("certificate", f"the chain does not verify ({failure}). Have it issued again.")
    trusted = "the CA given" if authorities else "a public authority"
    raise CertificateError(
        "ca" if authorities else "certificate",
        f"the chain stops at the issuer {last.issuer.rfc4514_string()} and does not reach {trusted}. "
        "Add the missing intermediates to certificateFile, and name a private root in caFile.",
    )


def _verifier(roots: list[x509.Certificate], hostname: str) -> verification.ServerVerifier:
    # This is as lenient as Go, which Rancher's agents use. The web PKI's profile would refuse many company CAs.
    agnostic, lenient = verification.Criticality.AGNOSTIC, verification.ExtensionPolicy.permit_all
    authority = lenient().require_present(x509.BasicConstraints, agnostic, None)
    server = (
        lenient()
        .require_present(x509.SubjectAlternativeName, agnostic, None)
        .may_be_present(x509.ExtendedKeyUsage, agnostic, _require_server_use)
    )
    builder = verification.PolicyBuilder().store(verification.Store(roots))
    return builder.extension_policies(ca_policy=authority, ee_policy=server).build_server_verifier(
        x509.DNSName(hostname)
    )


def _require_server_use(_policy: object, _leaf: object, uses: x509.ExtendedKeyUsage | None) -> None:
    enough = {ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE}
    if uses is not None and enough.isdisjoint(uses):
        raise ValueError("it is not meant for TLS servers")


@cache
def _public_roots() -> list[x509.Certificate]:
    with warnings.catch_warnings():  # a few old roots have serial numbers that the standard forbids
        warnings.simplefilter("ignore")
        return x509.load_pem_x509_certificates(certifi.contents().encode())
