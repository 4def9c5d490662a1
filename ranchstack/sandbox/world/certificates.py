"""Creates TLS contexts for the front door."""

import ssl
import tempfile
from functools import cache, lru_cache

import trustme

PUBLIC_AUTHORITY = "ranchstack sandbox"
"""Every process in the world trusts this CA."""


@cache
def _root(name: str) -> trustme.CA:
    return trustme.CA(organization_name=name)


class Authority:
    """This certificate authority exists in memory only. Within a process, one name always gives the same root."""

    def __init__(self, name: str) -> None:
        self._ca = _root(name)
        self._contexts: dict[str, ssl.SSLContext] = {}
        self.pem = self._ca.cert_pem.bytes().decode()

    def issue(self, *hosts: str) -> tuple[str, str]:
        """Return a certificate for `hosts`, and its key."""
        leaf = self._ca.issue_cert(*hosts)
        return leaf.cert_chain_pems[0].bytes().decode(), leaf.private_key_pem.bytes().decode()

    def context(self, host: str) -> ssl.SSLContext:
        if host not in self._contexts:
            self._contexts[host] = server_context(*self.issue(host))
        return self._contexts[host]


@lru_cache(maxsize=256)
def server_context(chain: str, key: str) -> ssl.SSLContext:
    """Return a server's context. Raise `ssl.SSLError` unless the chain and the key are valid and match."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile("w") as chain_file, tempfile.NamedTemporaryFile("w") as key_file:
        for file, text in ((chain_file, chain), (key_file, key)):
            file.write(text)
            file.flush()
        context.load_cert_chain(chain_file.name, key_file.name, password="")
    return context


@cache
def placeholder_context() -> ssl.SSLContext:
    """Return the context of an ingress controller's default certificate, which no client trusts."""
    return Authority("TRAEFIK DEFAULT CERT").context("traefik.default")
