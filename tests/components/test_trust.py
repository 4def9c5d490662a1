"""Our clients accept a CA without key identifiers, as Go's do, even where Python's defaults are strict."""

import asyncio
import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ranchstack.components.errors import NotReady
from ranchstack.components.kube import reader
from ranchstack.components.rancher import https
from tests.support.certificates import issue

CA = issue("an old CA")


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"kind": "Service"}')


@pytest.fixture(autouse=True)
def defaults_of_python_3_13(monkeypatch):
    create = ssl.create_default_context

    def strict(*args, **keywords):
        context = create(*args, **keywords)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    monkeypatch.setenv("no_proxy", "localhost")


@pytest.fixture
def host(tmp_path):
    leaf = issue("api", CA, hosts=["localhost"])
    (tmp_path / "server.pem").write_text(leaf.pem + leaf.key_pem())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    with HTTPServer(("127.0.0.1", 0), Answer) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"localhost:{server.server_port}"
        server.shutdown()


async def read_service(host, ca):
    cluster = {"server": f"https://{host}", "certificate-authority-data": base64.b64encode(ca.pem.encode()).decode()}
    kubeconfig = {
        "clusters": [{"name": "one", "cluster": cluster}],
        "users": [{"name": "one", "user": {"token": "token"}}],
        "contexts": [{"name": "one", "context": {"cluster": "one", "user": "one"}}],
        "current-context": "one",
    }
    async with reader.connect(json.dumps(kubeconfig)) as connected:
        return await connected.get(reader.SERVICE, "default", "kubernetes")


def test_the_kubernetes_client_accepts_it(host):
    assert asyncio.run(read_service(host, CA))["kind"] == "Service"


def test_the_kubernetes_client_still_refuses_another_ca(host):
    with pytest.raises(NotReady, match="CERTIFICATE_VERIFY_FAILED"):
        asyncio.run(read_service(host, issue("another CA")))


def test_the_rancher_client_accepts_it(host):
    assert "Service" in asyncio.run(https.get(host, "/", ca=CA.pem)).text
