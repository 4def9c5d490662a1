"""Tests the facade and the copy of the project, with the servers and the toolchain replaced."""

import base64
import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_ssh_private_key
from cryptography.x509.verification import PolicyBuilder, Store
from ruamel.yaml import YAML

import ranchstack.sandbox
from ranchstack.automation import Project
from ranchstack.sandbox import Rehearsal, Sandbox, SandboxError, toolchain, vault
from ranchstack.sandbox.environment_file import OwnRancher
from ranchstack.sandbox.project_copy import ProjectCopy
from tests.support.settings import SECRET, write_settings

PROJECT = """\
name: ranchstack
backend: {url: "s3://real-state"}
runtime: {name: python, options: {virtualenv: .venv}}
config:
  kubeconfig: {value: REAL}
"""
PROD = """\
secretsprovider: awskms://REAL
encryptedkey: REAL
environment: [REAL]
config:
  ranchstack:versions: {kubernetes: 1.30, rancher: "2.14"}
  ranchstack:cluster: {kind: aks}
  ranchstack:rancher:
    hostname: rancher.example.com
    tls: {source: supplied, certificateFile: certs/rancher.crt}
    values: {list: [{secure: REAL}, plain]}
  ranchstack:tlsKey: {secure: REAL}
  ranchstack:gitSshKey: {secure: REAL}
  ranchstack:rancherValues: {secure: REAL}
  ranchstack:harnessToken: {secure: REAL}
"""
DEV = "config:\n  ranchstack:cluster: {kind: existing}\n"


class FakeWorld:
    def __init__(self, folder: Path) -> None:
        self.running = False
        self.assumed: dict[str, Any] = {}
        self.clusters: set[str] = set()

    def start(self, programs: Path, charts: Path | None = None) -> None:
        self.running = True

    def stop(self) -> None:
        self.running = False

    def assume(self, environments: dict[str, Any]) -> None:
        self.assumed = json.loads(json.dumps(environments))

    def environ(self, environment: str | None) -> dict[str, str]:
        return {"AWS_ACCESS_KEY_ID": "placeholder"}

    def existing_cluster(self, environment: str) -> str:
        self.clusters.add(environment)
        return f"kubeconfig of {environment}"


@pytest.fixture
def project(tmp_path: Path) -> Path:
    folder = tmp_path / "repository" / "platform"
    (folder / ".git").mkdir(parents=True)
    for name, text in {"Pulumi.yaml": PROJECT, "Pulumi.prod.yaml": PROD, "Pulumi.dev.yaml": DEV}.items():
        (folder / name).write_text(text)
    (folder / "__main__.py").write_text("program")
    return folder


@pytest.fixture
def sandbox(project: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Sandbox:
    tools = toolchain.Toolchain(bin=tmp_path / "bin", plugin=tmp_path / "plugin", tables=tmp_path)
    monkeypatch.setenv("RANCHSTACK_SANDBOX_DIR", str(tmp_path / "state"))
    monkeypatch.setattr("ranchstack.sandbox.sandbox.World", FakeWorld)
    monkeypatch.setattr(toolchain, "install", lambda _: tools)
    monkeypatch.setattr(vault, "_ITERATIONS", 1)
    started = Sandbox(project)
    started.up(print)
    return started


def world(sandbox: Sandbox) -> FakeWorld:
    fake: object = sandbox.world
    assert isinstance(fake, FakeWorld)
    return fake


def settings(rehearsal: Rehearsal, environment: str) -> dict[str, Any]:
    """Return the copy's config with its top-level secrets decrypted, as the engine would."""
    document = YAML(typ="safe").load(rehearsal.folder / f"Pulumi.{environment}.yaml")
    salt = base64.b64decode(document["encryptionsalt"].split(":")[1])
    key = AESGCM(hashlib.pbkdf2_hmac("sha256", rehearsal.environ["PULUMI_CONFIG_PASSPHRASE"].encode(), salt, 1))

    def reveal(value: dict[str, Any]) -> Any:
        if "secure" not in value:
            return value
        nonce, encrypted = map(base64.b64decode, value["secure"].split(":")[1:])
        return key.decrypt(nonce, encrypted, None).decode()

    return {name.removeprefix("ranchstack:"): reveal(value) for name, value in document["config"].items()}


def test_nothing_real_is_left_in_the_copy_and_the_project_is_untouched(sandbox: Sandbox, project: Path) -> None:
    (project / "Pulumi.prod.cluster.yaml").symlink_to("Pulumi.prod.yaml")
    (project / "Pulumi.old.yml").write_text(PROD)

    folder = sandbox.rehearsal("prod").folder

    assert {path.name for path in folder.iterdir() if path.is_symlink()} == {"__main__.py"}
    everything = "".join(path.read_text() for path in folder.iterdir())
    for real in ("REAL", "s3://", "virtualenv"):
        assert real not in everything
    assert (project / "Pulumi.prod.yaml").read_text() == PROD


def test_secrets_are_of_the_kind_that_the_setting_needs(sandbox: Sandbox) -> None:
    config = settings(sandbox.rehearsal("prod"), "prod")

    assert isinstance(load_ssh_private_key(config["gitSshKey"].encode(), None), Ed25519PrivateKey)
    assert config["rancherValues"] == "{}"
    assert len(config["harnessToken"]) >= 16


def test_the_certificate_matches_the_key_and_follows_the_host_name(sandbox: Sandbox, project: Path) -> None:
    sandbox.rehearsal("prod")
    (project / "Pulumi.prod.yaml").write_text(PROD.replace("rancher.example.com", "moved.example.com"))

    config = settings(sandbox.rehearsal("prod"), "prod")

    files = config["rancher"]["tls"]
    leaf, ca = (x509.load_pem_x509_certificate(Path(files[key]).read_bytes()) for key in ("certificateFile", "caFile"))
    PolicyBuilder().store(Store([ca])).build_server_verifier(x509.DNSName("moved.example.com")).verify(leaf, [])
    assert leaf.public_key() == load_pem_private_key(config["tlsKey"].encode(), None).public_key()


@pytest.mark.parametrize(
    "text", [DEV, "config: {'ranchstack:kubeconfig': REAL}", "config: {kubeconfig: {secure: REAL}}"]
)
def test_a_kubeconfig_is_always_the_sandboxes_own(sandbox: Sandbox, project: Path, text: str) -> None:
    (project / "Pulumi.dev.yaml").write_text(text)

    assert "kubeconfig" not in settings(sandbox.rehearsal("prod"), "dev")
    assert world(sandbox).clusters == set()
    assert settings(sandbox.rehearsal("dev"), "dev")["kubeconfig"] == "kubeconfig of dev"
    assert settings(sandbox.rehearsal("prod"), "dev")["kubeconfig"] == "kubeconfig of dev"
    assert "REAL" not in json.dumps(world(sandbox).assumed)


def test_a_warm_sync_rewrites_nothing_and_derives_no_key(sandbox: Sandbox, monkeypatch: pytest.MonkeyPatch) -> None:
    folder = sandbox.rehearsal(None).folder
    (folder / "Pulumi.prod.cluster.yaml").symlink_to("Pulumi.prod.yaml")
    before = {path: (path.lstat().st_ino, path.read_text()) for path in folder.iterdir()}
    monkeypatch.delattr(hashlib, "pbkdf2_hmac")

    sandbox.rehearsal(None)

    assert {path: (path.lstat().st_ino, path.read_text()) for path in folder.iterdir()} == before


def test_values_keep_their_spelling(sandbox: Sandbox) -> None:
    text = (sandbox.rehearsal("prod").folder / "Pulumi.prod.yaml").read_text()

    assert '{kubernetes: 1.30, rancher: "2.14"}' in text


def test_the_world_receives_the_settings_but_no_secret(sandbox: Sandbox) -> None:
    sandbox.rehearsal("prod")

    assumed = world(sandbox).assumed["prod"]
    assert set(assumed) == {"versions", "cluster", "rancher"}
    assert assumed["rancher"]["values"] == {"list": ["plain"]}


def test_the_world_receives_the_settings_of_the_projects_file(sandbox: Sandbox, project: Path) -> None:
    (project / "Pulumi.yaml").write_text(
        "name: platform\nconfig: {'ranchstack:versions': {value: {rancher: 2.13.3}}, 'ranchstack:cluster.mode': 'no'}"
    )

    folder = sandbox.rehearsal("dev").folder

    expected = {"cluster": {"kind": "existing", "mode": "no"}, "versions": {"rancher": "2.13.3"}}
    assert world(sandbox).assumed["dev"] == expected
    assert '"mode": "no"' in (folder / "Pulumi.dev.yaml").read_text()


def test_included_settings_reach_the_world_and_get_the_sandboxes_own_secrets(sandbox: Sandbox, project: Path) -> None:
    tls = {"source": "supplied", "certificateFile": "real.crt"}
    shared = {
        "cluster": {"kind": "existing"},
        "rancher": {"hostname": "${ranchstack:environment}.example.com", "tls": tls},
        "backups": {"kind": "existing", "caFile": "../certs/ca.crt"},
        "templates": {"downstream": {"edge": {"kind": "imported"}}},
    }
    write_settings(project / "../company/all.yaml", shared)
    write_settings(project / "../certs/ca.crt", "certificate")
    own = {"include": ["../company/all.yaml"], "tlsKey": SECRET, "downstream": {"shop": {"template": "edge"}}}
    write_settings(project / "Pulumi.dev.yaml", own)

    folder = sandbox.rehearsal("dev").folder

    assert world(sandbox).assumed["dev"]["downstream"] == {"shop": {"kind": "imported"}}
    assert world(sandbox).clusters == {"dev"}
    rancher = Project(folder).merged("dev").settings["rancher"]
    leaf = x509.load_pem_x509_certificate(Path(rancher["tls"]["certificateFile"]).read_bytes())
    names = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert (list(names), rancher["tls"]["source"]) == ([x509.DNSName("dev.example.com")], "supplied")
    assert (folder / "../certs/ca.crt").read_text() == "certificate"


@pytest.mark.parametrize("ca_file", [None, Path("/sandbox.crt")])
def test_an_included_rancher_is_replaced_by_the_sandboxes_own(
    sandbox: Sandbox, project: Path, ca_file: Path | None
) -> None:
    (project / "Pulumi.yaml").write_text("name: platform")
    write_settings(project / "shared.yaml", {"rancher": {"url": "https://a.example.com:8443", "caFile": "real.crt"}})
    write_settings(project / "Pulumi.dev.yaml", {"include": ["shared.yaml"]})
    copy = ProjectCopy(project, sandbox.folder / "copy")
    file = copy.read_environments("dev")["dev"]
    copy.sync([file])

    copy.write_environment("dev", file.rehearsed(vault.Vault(sandbox.folder / "vault"), None, OwnRancher("t", ca_file)))

    rehearsed = Project(copy.folder)
    assert rehearsed.written("dev").problems == []
    expected = {"url": "https://a.example.com", "caFile": ca_file and str(ca_file)}
    assert rehearsed.merged("dev").settings["rancher"] == expected


def test_a_file_deleted_from_the_project_is_deleted_from_the_copy(sandbox: Sandbox, project: Path) -> None:
    sandbox.rehearsal(None)
    (project / "__main__.py").unlink()
    (project / "Pulumi.dev.yaml").unlink()

    assert {path.name for path in sandbox.rehearsal(None).folder.iterdir()} == {"Pulumi.yaml", "Pulumi.prod.yaml"}


@pytest.mark.parametrize("relative", ["certs/x.crt", "../certs/x.crt", "../../x.crt", "./../platform/x.crt"])
def test_relative_paths_lead_to_the_same_file(sandbox: Sandbox, project: Path, relative: str) -> None:
    (project / relative).parent.mkdir(exist_ok=True)
    (project / relative).write_text("certificate")
    (project / "Pulumi.dev.yaml").write_text(f"config: {{'ranchstack:rancher': {{tls: {{caFile: {relative}}}}}}}")

    assert (sandbox.rehearsal("dev").folder / relative).read_text() == "certificate"
    sandbox.down()
    assert (project / relative).exists()


def test_a_broken_file_stops_only_its_own_environment_and_is_not_quoted(sandbox: Sandbox, project: Path) -> None:
    (project / "Pulumi.dev.yaml").write_text("config:\n  token: hunter2: [")

    assert not (sandbox.rehearsal("prod").folder / "Pulumi.dev.yaml").exists()
    with pytest.raises(SandboxError, match=r"Pulumi\.dev\.yaml: line 2 is not valid YAML") as error:
        sandbox.rehearsal("dev")
    assert "hunter2" not in str(error.value)


def test_an_unknown_environment_is_refused(sandbox: Sandbox) -> None:
    with pytest.raises(SandboxError, match=r"no Pulumi\.qa\.yaml"):
        sandbox.rehearsal("qa")


def test_stack_files_in_another_folder_are_refused(sandbox: Sandbox, project: Path) -> None:
    (project / "Pulumi.yaml").write_text(f"{PROJECT}stackConfigDir: stacks\n")

    with pytest.raises(SandboxError, match="stackConfigDir"):
        sandbox.rehearsal(None)


def test_no_credential_of_the_caller_reaches_a_rehearsal(
    sandbox: Sandbox, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "KUBECONFIG", "PULUMI_ACCESS_TOKEN", "PULUMI_BACKEND_URL", "HOME"):
        monkeypatch.setenv(name, "REAL")
    monkeypatch.setenv("TERM", "vt100")

    environ = sandbox.rehearsal("prod").environ

    assert "REAL" not in environ.values()
    assert environ["AWS_ACCESS_KEY_ID"] == "placeholder"
    assert environ["TERM"] == "vt100"
    assert environ["PATH"].startswith(f"{tmp_path / 'bin'}:")


def test_state_is_kept_while_the_servers_run_and_deleted_once_they_have_stopped(sandbox: Sandbox) -> None:
    state = Path(sandbox.rehearsal("prod").environ["PULUMI_BACKEND_URL"].removeprefix("file://")) / "stack.json"
    state.touch()
    reported: list[str] = []

    sandbox.up(reported.append)
    assert state.exists()
    assert reported == []

    world(sandbox).running = False
    sandbox.up(reported.append)
    assert not state.exists()
    assert "Starting clean" in reported[0]


def test_down_leaves_nothing_to_rehearse_in(sandbox: Sandbox) -> None:
    sandbox.down()
    sandbox.down()

    assert not sandbox.folder.exists()
    with pytest.raises(SandboxError, match="sandbox up"):
        sandbox.rehearsal("prod")


def test_a_project_has_one_sandbox_by_whatever_path(sandbox: Sandbox, project: Path, tmp_path: Path) -> None:
    (tmp_path / "alias").symlink_to(project)

    assert Sandbox(tmp_path / "alias").folder == sandbox.folder != Sandbox(project.parent).folder


def test_without_the_extra_the_import_says_how_to_get_it(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "rattler", None)

    with pytest.raises(ImportError, match=r"ranchstack\[sandbox\]"):
        _ = ranchstack.sandbox.Sandbox
