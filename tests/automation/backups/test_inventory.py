import asyncio
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import trustme

from ranchstack.automation.backups.inventory import ClusterBackups, Snapshot
from ranchstack.automation.backups.verification import Verification
from ranchstack.probes import snapshots
from ranchstack.program.layers.backups.outputs import SNAPSHOTS

PAGES = {
    None: ([(".ranchstack-check", 0, 9), ("etcd-snapshot-a-2", 7, 2)], "a+b/c="),
    "a+b/c=": ([], "empty"),
    "empty": ([("etcd-snapshot-b-1", 7, 1), ("half-written", 0, 8), ("on-demand-a-3", 7, 3)], None),
}


def ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


def backups(interval=6, newest=None, born=None, **fields):
    return ClusterBackups(
        cluster="apps",
        location="s3://bucket/apps/",
        interval=timedelta(hours=interval),
        snapshots=[] if newest is None else [Snapshot("snapshot", 1, ago(newest))],
        born=None if born is None else ago(born),
        **fields,
    )


@pytest.mark.parametrize(
    ("given", "freshness"),
    [
        ({"newest": 7.4}, "fresh"),
        ({"newest": 7.6}, "stale"),
        ({"interval": 1, "newest": 1.4}, "fresh"),
        ({"interval": 1, "newest": 1.6}, "stale"),
        ({"born": 7}, "not due"),
        ({"born": 8}, "missing"),
        ({"newest": 500, "born": 1}, "not due"),
        ({"running": False}, "not due"),
        ({}, "missing"),
        ({"running": False, "error": "no answer"}, "unknown"),
    ],
    ids=str,
)
def test_a_snapshot_is_owed_after_one_interval_and_its_grace(given, freshness):
    assert backups(**given).freshness == freshness
    assert (backups(**given).trouble is None) == (freshness in ("fresh", "not due"))


def test_every_right_does_not_make_up_for_an_old_snapshot():
    [trouble] = Verification(backups(newest=50), dict.fromkeys(["list", "put", "get", "delete"])).troubles
    assert "2 days old, though one is due every 6 h" in trouble


@pytest.fixture
def outputs(monkeypatch):
    """Of a store that is busy at first, and lets only `apps` list."""
    busy = [503]

    class Store(BaseHTTPRequestHandler):
        def do_GET(self):
            query = dict(parse_qsl(urlsplit(self.path).query))
            status = 403 if (query["prefix"], query["delimiter"]) != ("apps/", "/") else busy.pop() if busy else 200
            self.send_response(status)
            self.end_headers()
            objects, following = PAGES[query.get("continuation-token")]
            body = "".join(
                f"<Contents><Key>apps/{name}</Key><Size>{size}</Size>"
                f"<LastModified>2026-01-0{day}T00:00:00.000Z</LastModified></Contents>"
                for name, size, day in objects
            )
            body += "<CommonPrefixes><Prefix>apps/.metadata/</Prefix></CommonPrefixes>"
            body += f"<NextContinuationToken>{following}</NextContinuationToken>" if following else ""
            page = f'<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{body}</ListBucketResult>'
            self.wfile.write(page.encode() if status == 200 else b"<Error><Code>AccessDenied</Code></Error>")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    ca, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), Store) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        target = {"endpoint": f"127.0.0.1:{server.server_port}", "endpoint_ca": ca.cert_pem.bytes().decode()}
        yield {
            key: {name: target.get(field, name) for name in ("apps", "edge")} for field, key in SNAPSHOTS.keys.items()
        }
        server.shutdown()


def test_every_page_is_read_and_one_refusal_hides_nothing_else(outputs):
    found = asyncio.run(snapshots.listings(outputs, ["edge", "apps"]))
    assert [one["name"] for one in found["apps"]["snapshots"]] == [
        "on-demand-a-3",
        "etcd-snapshot-a-2",
        "etcd-snapshot-b-1",
    ]
    assert found["edge"] == {"error": "its key cannot list edge (AccessDenied)"}
