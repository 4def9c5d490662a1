"""The commands decrypt what they can, and leave the rest to the CLI. tests/e2e/test_reading.py compares the two."""

import pytest

from ranchstack.automation.pulumi_cli import passphrase_keys
from ranchstack.automation.pulumi_cli.passphrase_keys import PassphraseKeys, Undecryptable
from ranchstack.sandbox.vault import Vault


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    return Vault(tmp_path_factory.mktemp("vault"))


@pytest.fixture(scope="module")
def keys(vault):
    return PassphraseKeys(vault.passphrase.encode())


def test_a_key_is_derived_once_for_all_its_secrets(vault, keys, monkeypatch):
    assert keys.decrypt(vault.encryption_salt, vault.encrypt("first")) == "first"
    monkeypatch.delattr(passphrase_keys, "PBKDF2HMAC")
    assert keys.decrypt(vault.encryption_salt, vault.encrypt("Grüße")) == "Grüße"


@pytest.mark.parametrize("passphrase", [None, b"", b"wrong"])
def test_a_missing_or_wrong_passphrase_is_left_to_the_cli(vault, passphrase):
    with pytest.raises(Undecryptable):
        PassphraseKeys(passphrase).decrypt(vault.encryption_salt, vault.encrypt("text"))


def test_a_damaged_text_or_another_format_is_left_to_the_cli(vault, keys):
    salt, text = vault.encryption_salt, vault.encrypt("text")
    texts = ("", "v1", "v1::", text[:-4], text[:-1], f"{text}:more", text.replace("v1", "v2", 1))
    salts = (None, "", "v1", salt.replace("v1", "v2", 1))
    for pair in [*((salt, one) for one in texts), *((one, text) for one in salts)]:
        with pytest.raises(Undecryptable):
            keys.decrypt(*pair)
