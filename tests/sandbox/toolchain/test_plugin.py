"""Tests the plugin under the real engine, with providers that need no server."""

import json
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from cryptography import x509

from ranchstack.sandbox.environment_file import EnvironmentFile
from ranchstack.sandbox.vault import Vault

pytestmark = pytest.mark.e2e

PROGRAM = """
import pulumi, pulumi_random, pulumi_tls

key = pulumi_tls.PrivateKey("key", algorithm="ECDSA", ecdsa_curve="P256")
certificate = pulumi_tls.SelfSignedCert(
    "certificate",
    private_key_pem=key.private_key_pem,
    validity_period_hours=1,
    allowed_uses=["server_auth"],
    subject={"common_name": "smoke.example.com"},
)
pulumi.export("certificate", certificate.cert_pem)
pulumi.export("password", pulumi_random.RandomPassword("password", length=24).result)
pulumi.export("values", pulumi.Config().require_secret("chartValues"))
"""


def survivors(environ: dict[str, str]) -> list[str]:
    """Return the processes that were started with `environ` and do not exit within a few seconds."""
    deadline = time.monotonic() + 5
    while True:
        found = [
            process.info["name"]
            for process in psutil.process_iter(["name", "environ"])
            if (process.info["environ"] or {}).get("PULUMI_HOME") == environ["PULUMI_HOME"]
        ]
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.1)


def test_a_program_deploys_stays_unchanged_and_leaves_no_process(tmp_path: Path, environ: dict[str, str]) -> None:
    (tmp_path / "__main__.py").write_text(PROGRAM)
    (tmp_path / "Pulumi.yaml").write_text("{name: smoke, runtime: python}")
    settings = tmp_path / "Pulumi.dev.yaml"
    settings.write_text("config: {'smoke:chartValues': {secure: under-the-users-key}}")
    settings.write_text(EnvironmentFile(settings, "dev").rehearsed(Vault(tmp_path / "vault"), None))

    def pulumi(*arguments: str) -> str:
        done = subprocess.run(["pulumi", *arguments], cwd=tmp_path, env=environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    pulumi("stack", "init", "dev")
    pulumi("up", "--yes", "--skip-preview")
    pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes")
    pulumi("preview", "--expect-no-changes")
    outputs = json.loads(pulumi("stack", "output", "--json", "--show-secrets"))

    certificate = x509.load_pem_x509_certificate(outputs["certificate"].encode())
    assert certificate.subject.rfc4514_string() == "CN=smoke.example.com"
    assert len(outputs["password"]) == 24
    assert outputs["values"] == "{}"
    assert survivors(environ) == []


def test_the_terraform_provider_exits_with_a_killed_plugin(environ: dict[str, str]) -> None:
    [plugin] = Path(environ["PULUMI_HOME"]).glob("plugins/*/pulumi-resource-random")
    with subprocess.Popen([plugin], env=environ, stdout=subprocess.PIPE) as process:
        assert process.stdout and int(process.stdout.readline())  # its port: it is ready
        children = [child.name() for child in psutil.Process(process.pid).children()]
        process.kill()

    assert any(name.startswith("terraform-prov") for name in children)
    assert survivors(environ) == []
