"""This client for Rancher shares no code with the product, and removes everything that it creates."""

import secrets
import ssl
from contextlib import ExitStack

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

PROVISIONED = "/v1/provisioning.cattle.io.clusters"
SNAPSHOTS = "/v1/rke.cattle.io.etcdsnapshots"
NAMESPACE = "fleet-default"
# Real nodes take this long to install or upgrade RKE2.
NODES_SECONDS = 1800


def own_name():
    return f"conformance-{secrets.token_hex(3)}"


def eventually(check, seconds=180):
    """Retry `check` until its assertions pass, and return its result."""
    waiting = {"stop": stop_after_delay(seconds), "wait": wait_fixed(0.5)}
    return Retrying(retry=retry_if_exception_type(AssertionError), reraise=True, **waiting)(check)


def conditions(resource):
    found = resource.get("conditions") or (resource.get("status") or {}).get("conditions") or []
    return {condition["type"]: condition["status"] for condition in found}


def token_name(token):
    return token.partition(":")[0]


class Client(ExitStack):
    """Leaving it removes what it created, newest first."""

    def __init__(self, server, token):
        super().__init__()
        self.server, self.token = server, token
        trust = ssl.create_default_context(cafile=server.ca_file)
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._http = self.enter_context(httpx.Client(base_url=server.url, verify=trust, proxy=server.proxy, timeout=60))

    def send(self, method, path, body=None, *, token=None):
        """An empty `token` sends none."""
        token = self.token if token is None else token
        headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        return self._http.request(method, path, json=body, headers=headers)

    def call(self, method, path, body=None, *, token=None):
        reply = self.send(method, path, body, token=token)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json() if reply.content else {}

    def get(self, path, *, token=None):
        return self.call("GET", path, token=token)

    def list(self, path, *, token=None):
        return self.get(path, token=token)["data"]

    def status(self, path, *, token=None):
        return self.send("GET", path, token=token).status_code

    def create(self, collection, body):
        created = self.call("POST", collection, body)
        self.callback(self.remove, f"{collection}/{created['id']}")
        return created

    def remove(self, path):
        self.send("DELETE", path)
        self.await_removal(path)

    def await_removal(self, path):
        def gone():
            assert self.status(path) in (403, 404), f"{path} is still there"

        eventually(gone, 600)

    def update(self, path, change):
        """Controllers write to the same object, so it is read again after a conflict."""

        def attempt():
            resource = self.get(path)
            change(resource)
            return self.call("PUT", path, resource)

        return eventually(attempt, 30)

    def create_user(self, role):
        """Return the user, with its `password`."""
        name, password = own_name(), secrets.token_urlsafe()
        user = self.create("/v3/users", {"username": name, "name": name, "password": password, "enabled": True})
        self.create("/v3/globalrolebindings", {"userId": user["id"], "globalRoleId": role})
        return {**user, "password": password}

    def log_in(self, username, password):
        body = {"username": username, "password": password, "responseType": "json"}
        return self.send("POST", "/v3-public/localProviders/local?action=login", body, token="")

    def session_of(self, user):
        def logged_in():
            reply = self.log_in(user["username"], user["password"])
            assert reply.status_code == 201, reply.text
            return reply.json()["token"]

        return eventually(logged_in, 30)

    def snapshot_records(self, cluster):
        return self.of_cluster(SNAPSHOTS, cluster)

    def of_cluster(self, collection, name):
        """Rancher may ignore a label selector, so they are chosen here."""
        found = self.list(collection)
        return [
            one for one in found if (one["metadata"]["namespace"], one["spec"].get("clusterName")) == (NAMESPACE, name)
        ]

    def remove_cluster(self, name):
        """Remove an RKE2 cluster, and the snapshot records that block its deletion on Rancher 2.15."""
        path = f"{PROVISIONED}/{NAMESPACE}/{name}"
        self.send("DELETE", path)

        def gone():
            for record in self.snapshot_records(name):
                self.send("DELETE", f"{SNAPSHOTS}/{record['id']}")
            assert self.status(path) == 404, f"{path} is still there"

        eventually(gone, 600)
