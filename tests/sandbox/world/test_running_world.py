"""Tests a running world with the real helm and kubectl."""

import json
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx
import psutil
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from ranchstack.sandbox.toolchain.programs import install_programs
from ranchstack.sandbox.world import World
from ranchstack.sandbox.world.layout import Layout
from ranchstack.sandbox.world.processes import DAEMON, Processes

pytestmark = pytest.mark.e2e

HOST = "rancher.example.com"
RANCHER = ["rancher", "--repo=https://releases.rancher.com/server-charts/stable", "--namespace=cattle-system"]
FLUX = ["--repo=https://fluxcd-community.github.io/helm-charts", "--namespace=flux-system"]


@pytest.fixture
def programs() -> Path:
    return install_programs(print)


@pytest.fixture
def world(tmp_path: Path, programs: Path) -> Iterator[World]:
    world = World(tmp_path / "world")
    world.start(programs)
    yield world
    world.stop()


class Shell:
    def __init__(self, world: World, programs: Path, home: Path, kubeconfig: str) -> None:
        home.mkdir()
        (home / "kubeconfig").write_text(kubeconfig)
        self._env = {**world.environ("dev"), "HOME": str(home), "KUBECONFIG": str(home / "kubeconfig")}
        self._programs = programs

    def __call__(self, program: str, *arguments: str) -> str:
        done = subprocess.run([self._programs / program, *arguments], env=self._env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def secret(self, namespace: str, name: str, data: dict[str, bytes]) -> None:
        literals = [f"--from-literal={key}={value.decode()}" for key, value in data.items()]
        self("kubectl", "create", "secret", "generic", name, f"--namespace={namespace}", *literals)


def eventually(condition: Callable[[], Any]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def processes_of(folder: Path) -> list[psutil.Process]:
    daemon = Processes(Layout(folder)).find(DAEMON)
    assert daemon
    return [daemon, *daemon.children(recursive=True)]


def survivors(processes: list[psutil.Process]) -> list[psutil.Process]:
    _, listed = psutil.wait_procs(processes, timeout=2)
    return [process for process in listed if process.status() != psutil.STATUS_ZOMBIE]


def test_charts_lead_to_rancher_and_on_to_flux_downstream(world: World, programs: Path, tmp_path: Path) -> None:
    world.assume({"old": {"versions": {"rancher": "2.12.1"}}})
    world.assume({"dev": {"rancher": {"hostname": HOST}, "versions": {"rancher": "v2.13.8"}}})
    run = Shell(world, programs, tmp_path / "management", world.existing_cluster("dev"))
    run("helm", "install", "second", "traefik", "--repo=https://traefik.github.io/charts", "--wait", "--timeout=60s")
    run("helm", "uninstall", "second")

    values = f"--set=hostname={HOST},privateCA=true,ingress.tls.source=secret,bootstrapPassword=first"
    with pytest.raises(RuntimeError, match="kubeVersion"):
        run("helm", "install", "rancher", *RANCHER, values, "--version=2.12.1")
    run("helm", "install", "rancher", *RANCHER, values, "--version=2.13.8", "--create-namespace")
    eventually(lambda: 'secret "tls-ca" not found' in run("kubectl", "get", "events", "--namespace=cattle-system"))

    ca, trust = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    ca.configure_trust(trust)
    leaf = ca.issue_cert(HOST)
    pair = {"tls.crt": leaf.cert_chain_pems[0].bytes(), "tls.key": leaf.private_key_pem.bytes()}
    run.secret("cattle-system", "tls-rancher-ingress", pair)
    with httpx.Client(base_url=f"https://{HOST}", proxy=world.environ("dev")["HTTPS_PROXY"], verify=trust) as rancher:
        assert rancher.get("/ping").status_code == 503
        run.secret("cattle-system", "tls-ca", {"cacerts.pem": ca.cert_pem.bytes()})
        eventually(lambda: rancher.get("/ping").text == "pong")
        assert rancher.get("/cacerts").content == ca.cert_pem.bytes()
        login = rancher.post("/v1-public/login", json={"username": "admin", "password": "first"})
        rancher.headers["Authorization"] = f"Bearer {login.json()['token']}"

        run("helm", "upgrade", "rancher", *RANCHER, values, "--version=2.14.3", "--wait", "--timeout=60s")
        assert rancher.get("/v3/settings/server-version").json()["value"] == "v2.14.3"

        apps = {"metadata": {"namespace": "fleet-default", "name": "apps"}}
        spec = {"kubernetesVersion": "v1.34.9+rke2r1"}
        declared = rancher.post("/v1/provisioning.cattle.io.clusters", json={**apps, "spec": spec}).json()
        generated = rancher.post(f"/v3/clusters/{declared['status']['clusterName']}?action=generateKubeconfig")
        check_flux(world, Shell(world, programs, tmp_path / "downstream", generated.json()["config"]))
        assert world.clusters().keys() == {"dev", f"{HOST}/apps"}

        with_downstream = processes_of(tmp_path / "world")
        rancher.delete(declared["links"]["self"])
        assert len(survivors(with_downstream)) == len(with_downstream) - 2
        assert HOST not in Path(world.environ(None)["KUBECONFIG"]).read_text()

    run("helm", "uninstall", "rancher", "--namespace=cattle-system", "--timeout=60s")
    run("kubectl", "delete", "namespace", "cattle-system", "--timeout=60s")
    world.stop()
    assert not world.running
    assert not survivors(with_downstream)


def check_flux(world: World, run: Shell) -> None:
    world.withhold("deploy-keys")
    run("helm", "install", "flux", "flux2", *FLUX, "--create-namespace", "--wait", "--timeout=60s")
    identity = ed25519.Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    run.secret("flux-system", "key", {"identity": identity, "known_hosts": b"git.example.com ssh-ed25519 AAAA"})
    source = {"url": "ssh://git@git.example.com/fleet", "secretRef": {"name": "key"}}
    run("helm", "install", "fleet", "flux2-sync", *FLUX, f"--set-json=gitRepository.spec={json.dumps(source)}")
    eventually(lambda: "unable to authenticate" in run("kubectl", "get", "gitrepositories", "--all-namespaces"))
    world.withhold()
    run("kubectl", "wait", "kustomization/fleet", "--namespace=flux-system", "--for=condition=Ready", "--timeout=60s")
    run("helm", "uninstall", "fleet", "--namespace=flux-system", "--wait", "--timeout=60s")


def test_stop_kills_the_children_of_a_daemon_that_crashed(world: World, tmp_path: Path) -> None:
    daemon, *children = processes_of(tmp_path / "world")
    daemon.kill()
    eventually(lambda: not world.running)
    assert survivors(children)
    world.stop()
    assert not survivors(children)
