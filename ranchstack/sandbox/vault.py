"""Stores the sandbox's own passphrase, and the generated secrets that it keeps between rehearsals."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from . import files

# The format of Pulumi's passphrase secrets provider.
_ITERATIONS = 1_000_000
_NONCE_BYTES = 12
_CHECK_PLAINTEXT = "pulumi"


class Vault:
    """Stores values in a folder, one file each."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get_or_create(self, name: str, create: Callable[[], str]) -> str:
        """Return the value `name`, calling `create` the first time."""
        value = self.get(name)
        if value is None:
            value = create()
            self.store(name, value)
        return value

    def get(self, name: str) -> str | None:
        path = self.folder / name
        return path.read_bytes().decode() if path.exists() else None

    def store(self, name: str, value: str) -> Path:
        files.write(self.folder / name, value)
        return self.folder / name

    @cached_property
    def passphrase(self) -> str:
        return self.get_or_create("passphrase", secrets.token_urlsafe)

    @property
    def encryption_salt(self) -> str:
        """Return the value of `encryptionsalt` for a stack's file."""
        return f"v1:{_base64(self._salt)}:{self.encrypt(_CHECK_PLAINTEXT)}"

    def encrypt(self, value: str) -> str:
        """Return a stack file's `secure` value. The same input gives the same text, so the file does not change."""
        nonce = hmac.digest(self._key, value.encode(), "sha256")[:_NONCE_BYTES]
        return f"v1:{_base64(nonce)}:{_base64(AESGCM(self._key).encrypt(nonce, value.encode(), None))}"

    @cached_property
    def _salt(self) -> bytes:
        return bytes.fromhex(self.get_or_create("salt", lambda: secrets.token_hex(8)))

    @cached_property
    def _key(self) -> bytes:
        def derive() -> str:
            return hashlib.pbkdf2_hmac("sha256", self.passphrase.encode(), self._salt, _ITERATIONS).hex()

        # The key is stored because deriving it is slow by design.
        return bytes.fromhex(self.get_or_create("key", derive))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
