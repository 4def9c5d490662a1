import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from ranchstack.components import NotReady, Refused
from ranchstack.components.backups.key_check import KeyCheck
from tests.support.checks import problems, resources
from tests.support.settings import example, write_project

KEY = {"region": "fr-par", "bucket": "snapshots", "access_key": "access", "secret_key": "secret"}


@pytest.mark.parametrize(
    ("changes", "setting", "words"),
    [
        ({"backupSecretKey": None}, "backupSecretKey", "config set --secret"),
        ({"backups": {"endpoint": "http://s3.example.com"}}, "backups.endpoint", "HTTPS"),
        ({"backups": {"endpoint": "s3.example.com/snapshots"}}, "backups.endpoint", "no path"),
        ({"backups": {"endpoint": "snapshots.s3.example.com"}}, "backups", "bucket's name"),
        ({"backups": {"endpoint": None, "region": "auto"}}, "backups", "Set endpoint"),
        ({"backups": {"bucket": "etcd.example.com"}}, "backups.bucket", "Dots"),
        ({"backups": {"caFile": "absent.crt"}}, "backups.caFile", "cannot read"),
    ],
)
def test_one_mistake_is_one_problem(tmp_path, changes, setting, words):
    found = problems(tmp_path, example("existing-rancher", **changes))
    assert found.keys() == {setting}
    assert words in found[setting]


def test_the_endpoint_loses_its_scheme_and_environments_keep_apart(tmp_path):
    config = example("existing-rancher", backups={"endpoint": "https://S3.example.com/", "folder": None})
    s3 = resources(tmp_path, config)["downstream.apps.cluster"]["inputs"]["rkeConfig"]["etcd"]["s3Config"]
    assert (s3["endpoint"], s3["folder"]) == ("s3.example.com", "ranchstack-dev/apps/")


def test_no_cloud_sdk_is_loaded(tmp_path):
    write_project(tmp_path, dev=example("existing-rancher"))
    script = (
        "import pathlib, sys; from ranchstack.automation import Project, check;"
        "assert check(Project(pathlib.Path(sys.argv[1])), 'dev').ok;"
        "print(sorted({'pulumi_aws', 'pulumi_azure', 'botocore'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "[]\n"


@pytest.fixture
def store_that_never_deletes(monkeypatch):
    class Store(BaseHTTPRequestHandler):
        def answer(self):
            self.send_response(403 if self.command == "DELETE" else 200)
            self.end_headers()
            self.wfile.write(b"<Error><Code>AccessDenied</Code></Error>")

        do_GET = do_PUT = do_DELETE = answer

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    ca, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), Store) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}", ca.cert_pem.bytes().decode()
        server.shutdown()


def test_a_key_that_cannot_prune_is_refused(store_that_never_deletes):
    endpoint, ca = store_that_never_deletes
    with pytest.raises(Refused, match=r"cannot delete from the folder etcd/apps of snapshots .*AccessDenied"):
        KeyCheck(endpoint=endpoint, ca=ca, **KEY).require_rights("etcd/apps")


def test_an_untrusted_endpoint_is_told_apart_from_a_refusal(store_that_never_deletes):
    with pytest.raises(NotReady, match="certificate verify failed"):
        KeyCheck(endpoint=store_that_never_deletes[0], **KEY).require_rights("etcd/apps")
