import base64
import hmac

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ranchstack.components import SshKey
from ranchstack.components.gitops.git import git_url, known_hosts_for, ssh_url

PRIVATE = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
KEY = PRIVATE.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()
URL = "ssh://git@git.example.com/platform/fleet"
OTHER_PORT = "ssh://git@git.example.com:2222/platform/fleet"


def hashed(host):
    return "|1|" + "|".join(base64.b64encode(part).decode() for part in (b"salt", hmac.digest(b"salt", host, "sha1")))


@pytest.mark.parametrize(
    "written", [URL, "git@git.example.com:platform/fleet", " git@GIT.example.com:/platform/fleet\n"]
)
def test_each_way_to_write_an_address_gives_the_one_that_flux_accepts(written):
    assert ssh_url(written) == URL


@pytest.mark.parametrize(
    ("url", "host"),
    [
        (URL, "git.example.com,192.0.2.1"),
        (URL, "*.example.com"),
        (URL, hashed(b"git.example.com")),
        (OTHER_PORT, "[git.example.com]:2222"),
        (OTHER_PORT, hashed(b"[git.example.com]:2222")),
    ],
)
def test_keyscan_output_is_reduced_to_its_entries(url, host):
    assert (
        known_hosts_for(url, f"\ufeff# git.example.com:22 SSH-2.0\r\n\r\n{host}\t{KEY} a comment\r\n")
        == f"{host} {KEY}\n"
    )


@pytest.mark.parametrize(
    ("url", "text", "words"),
    [
        (URL, "", "no entry is for git.example.com"),
        (URL, f"other.example.com {KEY}", "no entry is for git.example.com"),
        (URL, f"*.example.com,!git.example.com {KEY}", "no entry"),
        (OTHER_PORT, f"git.example.com {KEY}", "ssh-keyscan -p 2222"),
        (URL, f"git.example.com {KEY} git.example.com {KEY}", "several entries"),
        (URL, KEY, "not HOST TYPE KEY"),
    ],
)
def test_host_keys_that_flux_could_not_use_are_refused(url, text, words):
    with pytest.raises(ValueError, match=words):
        known_hosts_for(url, text)


def test_a_supplied_key_gives_its_public_half():
    form = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    text = PRIVATE.private_bytes(*form).decode()
    assert SshKey.checked(text.replace("\n", "\r\n").strip()) == SshKey(private=text, public=KEY)
    with pytest.raises(ValueError, match="not an SSH private key"):
        SshKey.checked(KEY)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("git@git.example.com:7999/plat/fleet.git", "For a port, write ssh://git@git.example.com:7999/plat/fleet.git"),
        ("ssh://git@git.example.com:acme/fleet", "slash before the path, as in ssh://git@"),
        ("ssh://git@git.example.com:70000/fleet", "up to 65535"),
        ("https://git.example.com:acme/fleet", "slash before the path, as in https://"),
    ],
)
def test_a_port_and_a_path_are_not_taken_for_each_other(written, words):
    with pytest.raises(ValueError, match=words):
        git_url(written)


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("git@github.com:1024/fleet", "ssh://git@github.com/1024/fleet"),
        ("ssh://git@git.example.com/7999/fleet", "ssh://git@git.example.com/7999/fleet"),
        ("git@git.example.com:3d/fleet", "ssh://git@git.example.com/3d/fleet"),
    ],
)
def test_a_folder_may_be_a_number_where_that_is_clear(written, url):
    assert git_url(written) == url
