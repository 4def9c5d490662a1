"""Simulates Rancher's planner for an etcd node's snapshot key only, with the objects that show its work."""

import json
import re
from collections.abc import Mapping

from ..documents import Document, dig, to_base64
from ..scenario import NODES, Scenario
from .collection import Collection
from .errors import RancherError

_PLANS = "/k8s/clusters/local/api/v1/namespaces/fleet-default/secrets"
_CONTROL_PLANE = r"/k8s/clusters/local/apis/rke\.cattle\.io/v1/namespaces/(fleet-default)/rkecontrolplanes/([^/]+)"


class Planner:
    """It plans when a cluster or its RKEControlPlane changes. A changed cloud credential alone does not trigger it.

    The real one also runs whenever a node reports, at unpredictable times.
    """

    def __init__(self, provisioned: Collection, credentials: Collection, nodes: Collection, scenario: Scenario) -> None:
        self._provisioned, self._credentials, self._nodes, self._scenario = provisioned, credentials, nodes, scenario
        self._control_planes: dict[str, Document] = {}
        self._planned: dict[str, Document] = {}
        self._applied: dict[str, Document] = {}

    def catch_up(self) -> None:
        for cluster in self._provisioned.objects.values():
            metadata = cluster["metadata"]
            if dig(self._control_planes, metadata["uid"], "metadata", "generation") != metadata["generation"]:
                own = {field: metadata[field] for field in ("namespace", "name", "generation", "resourceVersion")}
                self._plan(cluster, {"apiVersion": "rke.cattle.io/v1", "kind": "RKEControlPlane", "metadata": own})
            if not self._scenario.withholds(NODES, metadata["name"]):
                self._applied[metadata["uid"]] = self._planned[metadata["uid"]]

    @staticmethod
    def serves(path: str) -> bool:
        return path == _PLANS or re.fullmatch(_CONTROL_PLANE, path) is not None

    def answer(self, method: str, path: str, query: Mapping[str, str], body: Document, *, admin: bool) -> Document:
        if not admin:
            raise RancherError(403, f"the user cannot {method.lower()} {path}")
        found = re.fullmatch(_CONTROL_PLANE, path)
        if method not in (("GET", "PUT") if found else ("GET",)):
            raise RancherError(405, f"the sandbox does not simulate {method} {path}")
        if not found:
            wanted = dict(term.split("=") for term in query.get("labelSelector", "").split(",") if term)
            return {"items": [one for one in self._secrets() if wanted.items() <= one["metadata"]["labels"].items()]}
        cluster = self._provisioned.get("/".join(found.groups()))
        stored = self._control_planes[cluster["metadata"]["uid"]]
        if method == "PUT" and body != stored:
            if dig(body, "metadata", "resourceVersion") != stored["metadata"]["resourceVersion"]:
                raise RancherError(409, "the object has been modified")
            version = str(int(stored["metadata"]["resourceVersion"]) + 1)
            self._plan(cluster, stored := {**body, "metadata": {**body["metadata"], "resourceVersion": version}})
        return stored

    def _plan(self, cluster: Document, control_plane: Document) -> None:
        name = dig(cluster, "spec", "rkeConfig", "etcd", "s3", "cloudCredentialName")
        key = dig(self._credentials.objects, name, "s3credentialConfig") if name else None
        config = {"etcd-s3-access-key": key["accessKey"], "etcd-s3-secret-key": key["secretKey"]} if key else {}
        file = {"path": "/etc/rancher/rke2/config.yaml.d/50-rancher.yaml", "content": to_base64(json.dumps(config))}
        self._control_planes[cluster["metadata"]["uid"]] = control_plane
        self._planned[cluster["metadata"]["uid"]] = {"files": [file]}

    def _secrets(self) -> list[Document]:
        return [
            self._secret(cluster["metadata"], node)
            for cluster in self._provisioned.objects.values()
            for node in self._nodes.where(clusterId=cluster["status"]["clusterName"])
        ]

    def _secret(self, cluster: Document, node: Document) -> Document:
        labels = {"cluster-name": cluster["name"], "machine-name": node["nodeName"], "etcd-role": "true"}
        plans = {"plan": self._planned.get(cluster["uid"]), "appliedPlan": self._applied.get(cluster["uid"])}
        return {
            "type": "rke.cattle.io/machine-plan",
            "metadata": {
                "namespace": cluster["namespace"],
                "name": f"{node['nodeName']}-machine-plan",
                "labels": {f"rke.cattle.io/{name}": value for name, value in labels.items()},
            },
            "data": {entry: to_base64(json.dumps(plan)) for entry, plan in plans.items() if plan},
        }
