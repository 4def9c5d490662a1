"""Simulates Flux v1's daemon: once a pod can clone, it records the revision on its secret. Nothing is applied.

A pod that runs git in Flux's image succeeds or fails as that clone would.
"""

import hashlib
from functools import lru_cache

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from ..documents import Document, dig
from .api import PODS, SECRETS
from .cluster import Cluster
from .git_hosts import CloneFailed, GitHosts
from .mirror import annotation

SYNCED_REVISION = "flux.weave.works/sync-hwm"
_IDENTITY, _KNOWN_HOSTS = "/etc/fluxd/ssh/identity", "/root/.ssh/known_hosts"


def runs_git(pod: Document) -> bool:
    container = pod["spec"]["containers"][0]
    return "fluxcd/flux:" in container["image"] and "git clone" in " ".join(container.get("command", []))


class FluxDaemons:
    def __init__(self, git_hosts: GitHosts) -> None:
        self._git_hosts = git_hosts
        # The real daemon also records each revision once, even if the annotation is lost afterwards.
        self._recorded: set[str] = set()

    async def reconcile(self, cluster: Cluster) -> None:
        for pod in cluster.mirror.ready_pods():
            if runs_git(pod):
                await self._finish(cluster, pod)
            elif dig(pod, "metadata", "labels", "app") == "flux" and pod["metadata"]["uid"] not in self._recorded:
                await self._sync(cluster, pod)

    async def _finish(self, cluster: Cluster, pod: Document) -> None:
        container = pod["spec"]["containers"][0]
        url = next((word for word in container["command"] if word.startswith("ssh://")), "ssh://")
        files = cluster.started_pods[pod["metadata"]["uid"]][container["name"]].files
        try:
            self._git_hosts.clone(
                url, {"identity": files.get(_IDENTITY, ""), "known_hosts": files.get(_KNOWN_HOSTS, "")}
            )
            phase, ended = "Succeeded", {"exitCode": 0, "reason": "Completed"}
        except CloneFailed as failure:
            output = (
                "Permission denied (publickey)." if "unable to authenticate" in failure.message else failure.message
            )
            phase, ended = "Failed", {"exitCode": 128, "reason": "Error", "message": f"{output}\n"}
        state = {"ready": False, "started": False, "state": {"terminated": ended}}
        statuses = [{**status, **state} for status in pod["status"]["containerStatuses"]]
        unready = [{"type": "Ready", "status": "False"}]
        await cluster.api.set_status(PODS, pod, {"phase": phase, "conditions": unready, "containerStatuses": statuses})

    async def _sync(self, cluster: Cluster, pod: Document) -> None:
        metadata, container = pod["metadata"], pod["spec"]["containers"][0]
        flags = dict(argument.partition("=")[::2] for argument in container.get("args", []))
        secret = cluster.mirror.get(SECRETS, metadata["namespace"], flags.get("--k8s-secret-name", ""))
        started = cluster.started_pods.get(metadata["uid"])
        if not (secret and started and flags.get("--git-url") and flags.get("--sync-state") == "secret"):
            return
        files = started[container["name"]].files
        access = {
            "identity": files.get(_IDENTITY) or _own_key(secret["metadata"]["uid"]),
            "known_hosts": files.get(_KNOWN_HOSTS, ""),
        }
        try:
            self._git_hosts.clone(flags["--git-url"], access)
        except CloneFailed:
            return
        revision = hashlib.sha256(f"{flags['--git-url']} {flags.get('--git-branch')}".encode()).hexdigest()[:40]
        if annotation(secret, SYNCED_REVISION) == revision:
            self._recorded.add(metadata["uid"])
        else:
            await cluster.api.patch(SECRETS, secret, {"metadata": {"annotations": {SYNCED_REVISION: revision}}})


@lru_cache(maxsize=64)
def _own_key(secret_uid: str) -> str:
    """Return the key that a daemon generates when its secret has none. It lasts as long as that secret."""
    return Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
