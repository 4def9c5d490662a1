"""The stand-in for Rancher in a thread of this process, for code that makes real requests."""

import asyncio
from contextlib import contextmanager

import httpx
from anyio.from_thread import start_blocking_portal

from tests.sandbox.world.fakes import FIRST_PASSWORD, HOST, small_world

URL = f"https://{HOST}"


class InProcessRancher:
    password = FIRST_PASSWORD

    def __init__(self, world, client):
        self.ca, self.client, self._ranchers = world.rancher_ca.pem, client, world.servers.ranchers
        session = self.log_in("admin", self.password)
        self.token = self.new_token(session, description="The API token")
        self.send("POST", "/v3/tokens?action=logout", session)

    def send(self, method, path, token=None, **body):
        return self.client.request(method, path, json=body, headers={"Authorization": f"Bearer {token or self.token}"})

    def log_in(self, username, password):
        return self.client.post("/v1-public/login", json={"username": username, "password": password}).json()["token"]

    def new_token(self, caller=None, **fields):
        return self.send("POST", "/v3/tokens", caller, **fields).json()["token"]

    def new_ext_key(self, **spec):
        return self.send("POST", "/v1/ext.cattle.io.tokens", spec=spec).json()["status"]["bearerToken"]

    def new_user(self, username, password):
        user_id = self.send("POST", "/v3/users", username=username, password=password).json()["id"]
        self.send("POST", "/v3/globalrolebindings", globalRoleId="user-base", userId=user_id)
        return user_id

    def new_cluster(self, name):
        return self.send("POST", "/v3/clusters", name=name).json()["id"]

    def generated_kubeconfig(self, cluster_id, caller=None):
        return self.send("POST", f"/v3/clusters/{cluster_id}?action=generateKubeconfig", caller).json()["config"]

    def hide_local_login(self):
        self.send("PUT", "/v3/authconfigs/github", enabled=True)
        self.send("PUT", "/v3/features/hide-local-auth-provider", value=True)

    @property
    def server(self):
        return self._ranchers.at(HOST)

    @property
    def token_names(self):
        return set(self.server.tokens.objects)

    def probe(self, function, /, *args, **kwargs):
        """Call a probe, as `Engine.probe` does in a process of its own."""
        return asyncio.run(function(*args, **kwargs))


@contextmanager
def in_process_rancher(folder, monkeypatch, version="v2.15.0"):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(small_world(folder)) as world:
        cluster = portal.call(world.cluster)
        portal.call(lambda: world.install_rancher(cluster, version=version))
        proxy = f"http://127.0.0.1:{world.servers.front_door.port}"
        for name in ("https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with httpx.Client(base_url=URL, proxy=proxy, verify=world.trust(), timeout=60) as client:
            yield InProcessRancher(world, client)
