"""Reads and verifies SSH deploy keys."""

from dataclasses import dataclass

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from pulumi import Input

from ..reading import require_small
from .git import accepts_only_rsa

_MAX_KEY_BYTES = 64 * 1024


@dataclass(frozen=True, kw_only=True)
class SshKey:
    private: Input[str]
    public: Input[str]

    @classmethod
    def checked(cls, text: str) -> "SshKey":
        """Return the key pair of a private key in OpenSSH or PEM form."""
        require_small(text, _MAX_KEY_BYTES)
        private = "".join(f"{line.strip()}\n" for line in text.lstrip("\ufeff").splitlines() if line.strip())
        load = serialization.load_ssh_private_key if "OPENSSH" in private else serialization.load_pem_private_key
        try:
            public = load(private.encode(), None).public_key()
            line = public.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
        except TypeError:
            raise ValueError("the key has a passphrase, which Flux cannot ask for. Use `ssh-keygen -p`.") from None
        except (ValueError, UnsupportedAlgorithm):
            raise ValueError(
                "this is not an SSH private key. Give the whole file, not the one ending in .pub."
            ) from None
        return cls(private=private, public=line.decode())


def unusable_key_advice(url: str, public_key: str) -> str | None:
    """Say what to do if the git host would not even let a person add this key."""
    if not accepts_only_rsa(url) or public_key.startswith("ssh-rsa "):
        return None
    return (
        "Azure DevOps takes only RSA keys, and this key is of another kind. Set flux.keyAlgorithm: rsa, or put an "
        "RSA key in gitSshKey if you supply your own, then run `up` again."
    )
