"""Serves the requests that Helm sends to an OCI registry when it pulls a chart."""

import hashlib
import json
import re

from aiohttp import web

from .archives import Archive

PULL = re.compile(r"/v2/(?P<name>.+)/(?P<kind>manifests|blobs|tags)/(?P<reference>[^/]+)")

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_CONFIG = "application/vnd.cncf.helm.config.v1+json"
_CONTENT = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"


def answer(archives: list[Archive], kind: str, reference: str) -> web.Response:
    """`archives` are the versions of the chart that the request names."""
    if not archives:
        return _unknown("NAME_UNKNOWN")
    if kind == "tags":
        return web.json_response({"name": archives[0].metadata["name"], "tags": [_tag(each) for each in archives]})
    for archive in archives:
        config = json.dumps(archive.metadata).encode()
        if kind == "manifests":
            manifest = _manifest(config, archive.content)
            if reference in (_tag(archive), _digest(manifest)):
                return _found(manifest, _MANIFEST)
        elif blob := {_digest(blob): blob for blob in (config, archive.content)}.get(reference):
            return _found(blob, "application/octet-stream")
    return _unknown("MANIFEST_UNKNOWN" if kind == "manifests" else "BLOB_UNKNOWN")


def _tag(archive: Archive) -> str:
    return str(archive.metadata["version"]).replace("+", "_")  # a tag cannot contain a plus


def _manifest(config: bytes, content: bytes) -> bytes:
    def describe(media_type: str, blob: bytes) -> dict[str, object]:
        return {"mediaType": media_type, "digest": _digest(blob), "size": len(blob)}

    parts = {"config": describe(_CONFIG, config), "layers": [describe(_CONTENT, content)]}
    return json.dumps({"schemaVersion": 2, "mediaType": _MANIFEST, **parts}).encode()


def _digest(blob: bytes) -> str:
    return f"sha256:{hashlib.sha256(blob).hexdigest()}"


def _found(body: bytes, media_type: str) -> web.Response:
    return web.Response(body=body, content_type=media_type, headers={"Docker-Content-Digest": _digest(body)})


def _unknown(code: str) -> web.Response:
    return web.json_response({"errors": [{"code": code, "message": code.lower().replace("_", " ")}]}, status=404)
