import re
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from ranchstack.components import NotReady, Refused
from ranchstack.components.backups import s3
from ranchstack.components.backups.client import Denied
from ranchstack.components.backups.key_check import KeyCheck

KEY = {"region": "fr-par", "bucket": "snapshots", "access_key": "access", "secret_key": "secret"}
EMPTY = "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"


def error(status, code, **headers):
    return status, f"<Error><Code>{code}</Code></Error>", headers


class Store(HTTPServer):
    """An S3-compatible store whose certificate comes from an intermediate CA, and which records its requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.answer = lambda request: (200, EMPTY if "?" in request.path else "", {})
        self.ca, context = trustme.CA().create_child_ca(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.ca.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)

    def client(self, **changes):
        place = {"endpoint": f"127.0.0.1:{self.server_port}", "ca": self.ca.cert_pem.bytes().decode()}
        return KeyCheck(**KEY | place | changes)


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        self.server.requests.append(self)
        status, body, headers = self.server.answer(self)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_CONNECT = do_GET = do_HEAD = do_PUT = do_DELETE = respond


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda seconds: None)
    with Store() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_requests_have_the_bucket_in_the_path_and_no_optional_checksum(store):
    store.client().require_permissions("etcd/apps")
    assert [(request.command, request.path.partition("?")[0]) for request in store.requests] == [
        ("GET", "/snapshots"),
        *((method, "/snapshots/etcd/apps/.ranchstack-check") for method in ("PUT", "GET", "DELETE")),
    ]
    headers = {name.lower() for request in store.requests for name in request.headers}
    assert not [name for name in headers if "checksum" in name or name in ("x-amz-trailer", "content-encoding")]


def test_the_shells_aws_configuration_is_ignored(store, monkeypatch, tmp_path):
    (tmp_path / "config").write_text("not a configuration")
    shell = {
        "AWS_PROFILE": "absent",
        "AWS_CONFIG_FILE": str(tmp_path / "config"),
        "AWS_ACCESS_KEY_ID": "other",
        "AWS_SECRET_ACCESS_KEY": "other",
        "AWS_SESSION_TOKEN": "other",
        "AWS_DEFAULT_REGION": "eu-west-1",
        "AWS_ENDPOINT_URL_S3": "https://127.0.0.1:1",
        "AWS_USE_FIPS_ENDPOINT": "true",
        "AWS_DEFAULTS_MODE": "invalid",
        "AWS_S3_US_EAST_1_REGIONAL_ENDPOINT": "invalid",
    }
    for name, value in shell.items():
        monkeypatch.setenv(name, value)
    s3._session.cache_clear()
    s3.preload()
    store.client().require_listing()
    [request] = store.requests
    assert "Credential=access/" in request.headers["Authorization"]
    assert "/fr-par/s3/" in request.headers["Authorization"]
    assert "X-Amz-Security-Token" not in request.headers


def test_keys_that_share_a_client_each_sign_their_own_requests(store):
    first = store.client()
    keys = [replace(first, access_key=f"key{n}", region=f"region{n}", session_token=f"token{n}") for n in range(8)]
    with ThreadPoolExecutor(len(keys)) as pool:
        list(pool.map(lambda key: key.require_listing(), keys))
    first.require_listing()
    signed = {
        (*re.search(r"Credential=(\w+)/\d+/([\w-]+)/", one.headers["Authorization"]).groups(), token)
        for one in store.requests
        for token in [one.headers.get("X-Amz-Security-Token", "")]
    }
    assert signed == {(key.access_key, key.region, key.session_token) for key in [first, *keys]}


def test_a_key_that_cannot_prune_is_refused(store):
    allowed = store.answer
    store.answer = lambda request: error(403, "AccessDenied") if request.command == "DELETE" else allowed(request)
    with pytest.raises(Refused, match=r"cannot delete from the folder etcd/apps of snapshots .*AccessDenied"):
        store.client().require_permissions("etcd/apps")


@pytest.mark.parametrize(("status", "code"), [(301, "PermanentRedirect"), (400, "AuthorizationHeaderMalformed")])
def test_a_wrong_region_is_refused_and_not_corrected(store, status, code):
    store.answer = lambda request: error(status, code, x_amz_bucket_region="nl-ams")
    with pytest.raises(Refused, match=f"{code}.*Check the region"):
        store.client().require_listing()
    assert len(store.requests) == 1


@pytest.mark.parametrize("region", ["eu_west", "1", "aws-global"])
def test_requests_are_signed_for_any_region_that_the_settings_allow(store, region):
    store.client(region=region).require_permissions("etcd/apps")
    assert {request.headers["Authorization"].split("/")[2] for request in store.requests} == {region}


def test_a_read_follows_a_redirect_with_its_signature(store):
    moved = error(307, "TemporaryRedirect", Location="/moved")
    store.answer = lambda request: (200, EMPTY, {}) if request.path == "/moved" else moved
    store.client().require_listing()
    first, second = store.requests
    assert first.headers["Authorization"] == second.headers["Authorization"]


@pytest.mark.parametrize(
    ("operation", "scheme", "requests"),
    [("get_object", "http", 1), ("put_object", "https", 1), ("get_object", "https", 11)],
)
def test_redirects_stop_at_plain_http_at_a_write_and_in_a_loop(store, operation, scheme, requests):
    store.answer = lambda request: error(307, "TemporaryRedirect", Location=f"{scheme}://127.0.0.1:{store.server_port}")
    with pytest.raises(Denied, match="TemporaryRedirect"):
        store.client().call(operation, Key="one")
    assert len(store.requests) == requests


def test_a_listing_goes_on_while_there_is_a_new_token(store):
    def page(folder, token=""):
        listed = f"<CommonPrefixes><Prefix>{folder}/</Prefix></CommonPrefixes>"
        following = f"<NextContinuationToken>{token}</NextContinuationToken>"
        return 200, f"<ListBucketResult>{listed}{following}</ListBucketResult>", {}

    store.answer = lambda request: page("two") if "continuation-token=next" in request.path else page("one", "next")
    assert store.client().folders("") == ["one", "two"]
    store.answer = lambda request: page("one", "next")
    with pytest.raises(NotReady, match="the same page"):
        store.client().folders("")


def test_a_busy_store_is_tried_three_times(store):
    store.answer = lambda request: error(503, "SlowDown")
    with pytest.raises(NotReady, match="answers SlowDown"):
        store.client().require_listing()
    assert len(store.requests) == 3


@pytest.mark.parametrize("page", ["<html><body>Sign in</body></html>", "<!doctype html><p>Sign in"])
def test_another_server_does_not_pass_for_an_empty_bucket(store, page):
    store.answer = lambda request: (200, page, {})
    with pytest.raises(NotReady, match="is not S3"):
        store.client().snapshots("apps")


def test_metadata_is_read_from_the_headers(store):
    store.answer = lambda request: (200, "", {"X_Amz_Meta_Rke2_Token_Hash": "abc"})
    assert store.client().metadata("apps/one") == {"rke2-token-hash": "abc"}
    store.answer = lambda request: (403, "", {})
    with pytest.raises(Denied, match="status 403"):
        store.client().metadata("apps/one")


def test_an_untrusted_endpoint_is_told_apart_from_a_refusal(store):
    with pytest.raises(NotReady, match="certificate verify failed"):
        store.client(ca="").require_permissions("etcd/apps")


def test_an_endpoint_that_never_answers_times_out(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(s3, "_TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(NotReady, match=r"does not answer.*timed out"):
        KeyCheck(endpoint=f"127.0.0.1:{silent.getsockname()[1]}", **KEY).require_listing()


def test_requests_go_through_the_proxy(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.requests, proxy.answer, proxy.timeout = [], lambda request: (403, "", {}), 10
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.server_port}")
        threading.Thread(target=proxy.handle_request).start()
        with pytest.raises(NotReady, match=r"the proxy reports .*403"):
            KeyCheck(endpoint="127.0.0.1:1", **KEY).require_listing()
    assert [request.path for request in proxy.requests] == ["127.0.0.1:1"]


def test_a_malformed_key_is_refused_without_being_shown(store):
    with pytest.raises(Refused, match="backupAccessKey") as refusal:
        store.client(access_key="access\nsecret-by-mistake").require_listing()
    assert "by-mistake" not in str(refusal.value)
