"""Reads PEM in the forms in which people save it, and writes it in one canonical form."""

import base64
import binascii
import re
from collections.abc import Iterable

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from ..reading import require_small

MAX_BLOCKS = 1000
_BLOCK = re.compile(r" ([A-Z0-9 ]{1,64})-----(.*?)-----END \1-----", re.DOTALL)


def blocks(text: str) -> list[tuple[str, str]]:
    """Return each block's label and body, from PEM or from base64 of PEM as Kubernetes and Terraform store it."""
    require_small(text)
    if "-----BEGIN" not in text:
        try:
            text = base64.b64decode("".join(text.lstrip("\ufeff").split()), validate=True).decode()
        except ValueError:
            raise ValueError("this is not PEM: it has no -----BEGIN line. Convert it with openssl.") from None
    # Cut first: one search of the whole text would go to its end again for every block that is left open.
    begun = text.split("-----BEGIN")[1:]
    if len(begun) > MAX_BLOCKS:
        raise ValueError(f"it contains more than the limit of {MAX_BLOCKS} PEM blocks. Keep those that are needed.")
    found = [(block[1], block[2]) for block in map(_BLOCK.match, begun) if block]
    if not found or len(found) != len(begun):
        raise ValueError("a PEM block is missing or has no matching -----END line. Copy the whole file again.")
    return found


def read_certificates(text: str) -> list[x509.Certificate]:
    found = blocks(text)
    bodies = [body for label, body in found if label == "CERTIFICATE"]
    if not bodies:
        raise ValueError(f"this contains a {found[0][0].lower()}, not a certificate. Name the certificate's file.")
    try:
        return list(dict.fromkeys(x509.load_der_x509_certificate(_der(body)) for body in bodies))
    except ValueError:
        raise ValueError("a certificate in it is damaged. Copy the whole file again.") from None


def read_key(text: str) -> PrivateKeyTypes:
    found = blocks(text)
    keys = list(dict.fromkeys((label, body) for label, body in found if label.endswith("PRIVATE KEY")))
    if not keys:
        raise ValueError(f"this contains a {found[0][0].lower()}, not a private key. Give the certificate's key.")
    if len(keys) > 1:
        raise ValueError("this contains several private keys. Keep only the certificate's.")
    label, body = keys[0]
    if "ENCRYPTED" in label or "ENCRYPTED" in body:
        raise ValueError(
            "the key is encrypted, and an ingress cannot ask for a passphrase. Use `openssl pkey -in KEY`."
        )
    try:
        return serialization.load_der_private_key(_der(body), password=None)
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("the key is damaged, or not an RSA or EC key for TLS. Copy the whole file again.") from None


def _der(body: str) -> bytes:
    try:
        return base64.b64decode("".join(body.split()), validate=True)
    except binascii.Error as error:
        raise ValueError from error


def write_certificates(certificates: Iterable[x509.Certificate]) -> str:
    return "".join(certificate.public_bytes(serialization.Encoding.PEM).decode() for certificate in certificates)


def write_key(key: PrivateKeyTypes) -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*form).decode()
