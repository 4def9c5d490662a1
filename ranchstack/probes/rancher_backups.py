"""What a backup of Rancher's data holds, and what the cluster that is to take it holds now."""

import asyncio
import base64
import io
import json
import re
import tarfile
import zlib
from typing import Any

from lightkube.generic_resource import create_global_resource, create_namespaced_resource
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from ranchstack.components.backups.client import Denied
from ranchstack.components.errors import NotReady
from ranchstack.components.kube import reader
from ranchstack.components.rancher.backup import encryption, names
from ranchstack.components.rancher.values import NAMESPACE as RANCHER_NAMESPACE
from ranchstack.program.config.settings import LOCAL, RANCHER_DATA

from .server_tokens import value_at
from .snapshots import NAMESPACE, Outputs, folder_of, key_of

_DEFINITION = create_global_resource(
    "apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions"
)
# Each of these records stands for machines, which would run on unmanaged without it.
_RECORDS = {names.CLUSTERS: "cluster", "machines.cluster.x-k8s.io": "machine", "nodes.management.cattle.io": "node"}
_VERSION_SETTING = "settings.management.cattle.io/server-version"


async def contents(outputs: Outputs, name: str, kept: dict[str, Any] | None = None) -> dict[str, Any]:
    """`kept` is the source of an earlier key, to try in place of the present one."""
    try:
        key, path = key_of(outputs, RANCHER_DATA), f"{folder_of(outputs, RANCHER_DATA)}/{name}"
        _, archive = await asyncio.to_thread(key.request, "GET", path)
    except Denied as denial:
        cure = "Run `ranchstack backup verify`."
        raise NotReady(f"The key of {RANCHER_DATA} cannot read {name} ({denial}). {cure}") from None
    return described(archive, value_at(kept) if kept else outputs.get(names.ENCRYPTION_OUTPUT))


def described(archive: bytes, config: str | None) -> dict[str, Any]:
    """Returns Rancher's `version`, the `records` of clusters and machines, and the `encrypted` and `plain` types.

    `opens` tells whether `config` decrypts the file, and `damaged` whether it is no whole archive.
    """
    box = SecretBox(encryption.key_in(config)) if config else None
    version, opens, records = None, True, []
    encrypted: set[str] = set()
    plain: set[str] = set()
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
            for member in tar:
                # Such as secrets.#v1/NAMESPACE/NAME.json, and users.management.cattle.io#v3/NAME.json.
                named = re.fullmatch(r"([^/#]+?)\.?#[^/]+/(.+)\.json", member.name)
                if not named or not (file := tar.extractfile(member)):
                    continue
                kind, path, text = named[1], f"{named[1]}/{named[2]}", file.read()
                sealed = text.startswith(b'"')
                (encrypted if sealed else plain).add(kind)
                if kind in _RECORDS:
                    records.append(path)
                if sealed and not (text := _decrypted(text, box)):
                    opens = False
                elif path == _VERSION_SETTING:
                    version = _release(json.loads(text).get("value") or "")
    except (tarfile.TarError, EOFError, OSError, ValueError, zlib.error):
        return {"damaged": True}
    found = {"version": version, "records": records, "encrypted": sorted(encrypted), "plain": sorted(plain)}
    return {**found, "opens": opens, "damaged": not (encrypted or plain)}


async def management_cluster(kubeconfig: str) -> dict[str, Any]:
    """Asks Kubernetes alone, since Rancher may be down. Raises `NotReady` if the cluster does not answer.

    `id` is what the operator calls the cluster in the names of its files. `records` has a description of each.
    """
    async with reader.connect(kubeconfig) as cluster:
        home = (await cluster.get_global(NAMESPACE, "kube-system"))["metadata"]["uid"]
        operator = await cluster.find(reader.DEPLOYMENT, names.NAMESPACE, fields={"metadata.name": "rancher-backup"})
        rancher = await cluster.find(reader.DEPLOYMENT, RANCHER_NAMESPACE, fields={"metadata.name": "rancher"})
        records = {path: text for kind in _RECORDS for path, text in (await _records(cluster, kind)).items()}
    containers = [container for found in rancher for container in found["spec"]["template"]["spec"]["containers"]]
    image = next((container["image"] for container in containers if container["name"] == "rancher"), "")
    version = _release(image.partition("@")[0].rpartition(":")[2])
    return {"id": home, "operator": bool(operator), "rancher": bool(rancher), "version": version, "records": records}


async def _records(cluster: reader.Reader, kind: str) -> dict[str, str]:
    definitions = await cluster.find_global(_DEFINITION, fields={"metadata.name": kind})
    if not definitions:
        return {}
    spec = definitions[0]["spec"]
    version = next(version["name"] for version in spec["versions"] if version["storage"])
    named = spec["group"], version, spec["names"]["kind"], spec["names"]["plural"]
    if spec["scope"] == "Cluster":
        found = await cluster.find_global(create_global_resource(*named))
    else:
        found = await cluster.find(create_namespaced_resource(*named), "*")
    records = {}
    for record in found:
        namespace, name = record["metadata"].get("namespace"), record["metadata"]["name"]
        if namespace != LOCAL:  # Rancher lists its own cluster's nodes again by itself
            shown = (record.get("spec") or {}).get("displayName") or (record.get("status") or {}).get("nodeName")
            records["/".join(filter(None, [kind, namespace, name]))] = f"the {_RECORDS[kind]} {shown or name}"
    return records


def _decrypted(text: bytes, box: SecretBox | None) -> bytes:
    """Returns nothing if the key is another. The operator writes `k8s:enc:CIPHER:v1:KEY:` and the box, in base64."""
    try:
        return box.decrypt(base64.b64decode(json.loads(text)).split(b":", 5)[-1]) if box else b""
    except CryptoError:
        return b""


def _release(tag: str) -> str | None:
    """Returns the release without any suffix, such as that of a hotfix image, which no chart has."""
    found = re.fullmatch(r"v?(\d+\.\d+\.\d+)([+-]\S*)?", tag)
    return found[1] if found else None
