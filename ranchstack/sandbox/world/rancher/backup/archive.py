"""Packs and unpacks backups: a tar.gz with an entry for each object, encrypted if the config names its type."""

import base64
import io
import json
import tarfile
from collections.abc import Mapping

from nacl.exceptions import CryptoError
from nacl.secret import SecretBox
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ...documents import Document


class OperatorError(Exception):
    """The message is that of the Reconciling condition of a Backup or a Restore."""


class Encryption:
    """Implements an EncryptionConfiguration, for rules with one secretbox key only."""

    def __init__(self, config: str | None) -> None:
        self._keys: dict[str, tuple[bytes, SecretBox]] = {}
        try:
            for rule in [] if config is None else YAML(typ="safe").load(config)["resources"]:
                key = rule["providers"][0]["secretbox"]["keys"][0]
                if "*.*" in self._keys or ("*.*" in rule["resources"] and len(rule["resources"]) > 1):
                    raise ValueError("rules overlap")
                cipher = f"k8s:enc:secretbox:v1:{key['name']}:".encode(), SecretBox(base64.b64decode(key["secret"]))
                self._keys = dict.fromkeys(rule["resources"], cipher) | self._keys
        except (LookupError, TypeError, ValueError, YAMLError):
            raise OperatorError("error while parsing the encryption provider config") from None

    def encrypt(self, path: str, text: bytes) -> bytes:
        if not (key := self._key(path)):
            return text
        return json.dumps(base64.b64encode(key[0] + key[1].encrypt(text)).decode()).encode()

    def decrypt(self, path: str, text: bytes) -> bytes:
        """Decrypt an entry. An unencrypted one passes whatever the config says, as it does from Rancher 2.11 on."""
        if not text.startswith(b'"'):
            return text
        encrypted, key = base64.b64decode(json.loads(text)), self._key(path)
        try:
            if key and encrypted.startswith(key[0]):
                return key[1].decrypt(encrypted.removeprefix(key[0]))
        except CryptoError:
            pass
        raise OperatorError(f"error decrypting encrypted resource [{_type_of(path)}]")

    def _key(self, path: str) -> tuple[bytes, SecretBox] | None:
        return self._keys.get(_type_of(path)) or self._keys.get("*.*")


def packed(objects: Mapping[str, Document], encryption: Encryption) -> bytes:
    """Return an archive of `objects`, which are keyed by path, such as `secrets.#v1/NAMESPACE/NAME.json`."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for path, document in objects.items():
            text, entry = encryption.encrypt(path, json.dumps(document).encode()), tarfile.TarInfo(path)
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text))
    return archive.getvalue()


def unpacked(archive: bytes, encryption: Encryption) -> dict[str, Document]:
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
            texts = {entry.name: file.read() for entry in tar if (file := tar.extractfile(entry))}
    except (tarfile.TarError, EOFError):
        raise OperatorError("error opening the backup file") from None
    return {path: json.loads(encryption.decrypt(path, text)) for path, text in texts.items()}


def _type_of(path: str) -> str:
    return path.partition("#")[0].removesuffix(".")
