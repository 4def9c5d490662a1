import asyncio
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import trustme

from ranchstack.automation.backups.inventory import ClusterBackups, Snapshot, format_duration
from ranchstack.automation.backups.verification import Verification
from ranchstack.probes import snapshots
from ranchstack.probes.backup_types import Failed
from ranchstack.program.layers.backups.outputs import SNAPSHOTS

PAGES = {
    None: ([(".ranchstack-check", 0, 9), ("etcd-snapshot-a-2", 7, 2)], "a+b/c="),
    "a+b/c=": ([], "empty"),
    "empty": ([("etcd-snapshot-b-1", 7, 1), ("half-written", 0, 8), ("on-demand-a-3", 7, 3)], None),
}


def ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


def backups(interval=6, newest=None, created=None, **fields):
    return ClusterBackups(
        cluster="apps",
        location="s3://bucket/apps/",
        interval=timedelta(hours=interval),
        snapshots=[] if newest is None else [Snapshot("snapshot", 1, ago(newest))],
        created=None if created is None else ago(created),
        **fields,
    )


@pytest.mark.parametrize(
    ("given", "freshness"),
    [
        ({"newest": 7.4}, "fresh"),
        ({"newest": 7.6}, "stale"),
        ({"interval": 1, "newest": 1.4}, "fresh"),
        ({"interval": 1, "newest": 1.6}, "stale"),
        ({"created": 7}, "not due"),
        ({"created": 8}, "missing"),
        ({"newest": 500, "created": 1}, "not due"),
        ({"running": False}, "not due"),
        ({}, "missing"),
        ({"running": False, "error": "no answer"}, "unknown"),
    ],
    ids=str,
)
def test_a_snapshot_is_due_after_one_interval_and_a_grace_period(given, freshness):
    assert backups(**given).freshness == freshness
    assert (backups(**given).trouble is None) == (freshness in ("fresh", "not due"))


@pytest.mark.parametrize(("minutes", "words"), [(0, "0 min"), (60, "1 h"), (61, "1 h 1 min"), (2880, "2 days")])
def test_a_duration_leaves_out_units_that_are_zero(minutes, words):
    assert format_duration(timedelta(minutes=minutes)) == words


def test_an_old_snapshot_fails_verification_even_with_every_permission():
    [problem] = Verification(backups(newest=50), dict.fromkeys(["list", "put", "get", "delete"])).troubles
    assert "2 days old, though one is due every 6 h" in problem


@pytest.fixture
def outputs(monkeypatch):
    """Serve a store that is busy at first and lets only `apps` list, and yield its outputs."""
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
            body += f"<IsTruncated>{'true' if following else 'false'}</IsTruncated>"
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
            key.name: {name: target.get(field, name) for name in ("apps", "edge")}
            for field, key in SNAPSHOTS.fields.items()
        }
        server.shutdown()


def test_every_page_is_read_and_one_refusal_hides_nothing_else(outputs):
    found = asyncio.run(snapshots.listings(outputs, ["edge", "apps"]))
    assert [stored.name for stored in found["apps"]] == ["on-demand-a-3", "etcd-snapshot-a-2", "etcd-snapshot-b-1"]
    assert found["edge"] == Failed("its key cannot list edge (AccessDenied)")
