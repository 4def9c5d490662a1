"""Reads the objects of a Helm release from the record that Helm keeps in the cluster."""

import base64
import gzip
import json
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import yaml

from ..errors import NotReady
from .reader import SECRET, Object, Reader

_SEPARATOR = re.compile(r"^---(?=\s)", re.M)
_KIND = re.compile(r"^kind: *(\w+) *$", re.M)
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"[yYnN]|yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF",
    "int": r"[-+]?(?:0x[0-9a-fA-F]+|0b[01]+|0o[0-7]+|0[0-7]*|[1-9][0-9_]*)",
    "float": r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?",
    "merge": "<<",
}


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """This reads YAML as Helm does: `0400` is octal and `y` is true, but a date and `12:30` are text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{text})\Z")) for tag, text in _PLAIN_SCALARS.items()]
    }
    bool_values = yaml.SafeLoader.bool_values | {"y": True, "n": False}


async def deployed_release(cluster: Reader, namespace: str, name: str) -> dict[str, Any] | None:
    """Return Helm's record of the last revision that succeeded, if the cluster has one."""
    records = await cluster.find(SECRET, namespace, labels={"owner": "helm", "name": name, "status": "deployed"})
    if not records:
        return None
    return release_in(max(records, key=revision_of))


def revision_of(record: Object) -> int:
    return int(record["metadata"]["labels"]["version"])


def release_in(record: Object) -> dict[str, Any]:
    """Decode one of Helm's release Secrets. Helm encodes the release once, and the Secret does so again."""
    return dict(json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"])))))


def objects_in(manifest: str, kinds: Collection[str] | None = None) -> list[Object]:
    """Return the objects of a release's `manifest`, which has no hooks. One may leave its namespace out.

    With `kinds`, the others are not even parsed: a chart's CRDs are large.
    """

    def is_wanted(kind: str) -> bool:
        return kinds is None or kind in kinds

    texts = (text for text in _SEPARATOR.split(manifest) if not (named := _KIND.search(text)) or is_wanted(named[1]))
    documents = (json.loads(_as_json(text)) for text in texts)
    objects = (found for one in documents if isinstance(one, dict) for found in _items(one))
    return [found for found in objects if "kind" in found and is_wanted(found["kind"])]


@lru_cache(maxsize=256)  # a fleet's clusters have the same manifests
def _as_json(text: str) -> str:
    try:
        return json.dumps(yaml.load(text, _Loader))  # as in Helm, every key becomes text
    except (yaml.YAMLError, TypeError, ValueError):  # the parser's message would quote the text, which may be secret
        raise NotReady("Helm's record contains a manifest that cannot be parsed") from None


def _items(document: Object) -> list[Object]:
    is_list = str(document.get("kind")).endswith("List") and "items" in document
    return list(document["items"] or []) if is_list else [document]
