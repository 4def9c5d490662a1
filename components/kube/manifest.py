"""Reading the objects of a Helm release from the record that Helm keeps in the cluster."""

import base64
import gzip
import json
import re
from collections.abc import Collection
from typing import Any

from ruamel.yaml import YAML

from .reader import SECRET, Object, Reader

_SEPARATOR = re.compile(r"^---(?=\s)", re.M)
_KIND = re.compile(r"^kind: *(\w+) *$", re.M)


async def deployed_release(cluster: Reader, namespace: str, name: str) -> dict[str, Any] | None:
    """Return Helm's record of the last revision that succeeded, if the cluster has one."""
    records = await cluster.find(SECRET, namespace, labels={"owner": "helm", "name": name, "status": "deployed"})
    if not records:
        return None
    newest = max(records, key=lambda record: int(record["metadata"]["labels"]["version"]))
    # Helm encodes the compressed record once, and the Secret does so again.
    return dict(json.loads(gzip.decompress(base64.b64decode(base64.b64decode(newest["data"]["release"])))))


def objects_in(manifest: str, kinds: Collection[str] | None = None) -> list[Object]:
    """Return the objects of a release's `manifest`, which holds no hooks. One may leave its namespace out.

    With `kinds`, the others are not even parsed: a chart's CRDs would take seconds.
    """
    yaml = YAML(typ="safe")
    yaml.version, yaml.allow_duplicate_keys = (1, 1), True  # as Helm reads it

    def is_wanted(kind: str) -> bool:
        return kinds is None or kind in kinds

    texts = (text for text in _SEPARATOR.split(manifest) if not (named := _KIND.search(text)) or is_wanted(named[1]))
    return [found for found in map(yaml.load, texts) if isinstance(found, dict) and is_wanted(found.get("kind", ""))]
