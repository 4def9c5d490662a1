"""Under the real engine, a type either works in the sandbox or fails with a message that names it."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from ranchstack.sandbox.toolchain import install
from tests.support.in_process_rancher import URL, in_process_rancher

pytestmark = pytest.mark.e2e

Run = Callable[..., subprocess.CompletedProcess[str]]
UP = ("up", "--yes", "--skip-preview", "--continue-on-error")


@pytest.fixture
def run(tmp_path: Path, environ: dict[str, str], monkeypatch: pytest.MonkeyPatch) -> Iterator[Run]:
    """Run a `pulumi` command on a program whose default rancher2 provider talks to a stand-in Rancher."""
    (tmp_path / "Pulumi.yaml").write_text("{name: limits, runtime: python}")
    (tmp_path / "world").mkdir()
    with in_process_rancher(tmp_path / "world", monkeypatch) as rancher:
        environ |= {"RANCHER_URL": URL, "RANCHER_TOKEN_KEY": rancher.token, "RANCHER_CA_CERTS": rancher.ca}
        environ["HTTPS_PROXY"] = os.environ["HTTPS_PROXY"]

        def pulumi(program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
            (tmp_path / "__main__.py").write_text(f"import pulumi, pulumi_rancher2 as rancher2\n{program}")
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            return subprocess.run(["pulumi", *arguments], cwd=tmp_path, env=environ, text=True, timeout=240, **output)

        pulumi("", "stack", "init", "dev").check_returncode()
        yield pulumi


def test_what_the_stand_in_rancher_lacks_is_previewed_and_then_rejected_by_name(run: Run) -> None:
    program = """
rancher2.Namespace("apps", project_id="local:p-1")
rancher2.CloudCredential("ocean", digitalocean_credential_config={"access_token": "unused"})
"""
    previewed = run(program, "preview")
    assert previewed.returncode == 0, previewed.stdout

    done = run(program, *UP)

    assert done.returncode
    assert "cannot rehearse rancher2:index/namespace:Namespace: its simulated Rancher" in done.stdout
    assert "CloudCredential with digitaloceanCredentialConfig: its simulated Rancher" in done.stdout
    assert "when RANCHSTACK_IN_SANDBOX is set" in done.stdout


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (
            "rancher2.get_namespace(project_id='local:p-1', name='x')",
            "rancher2:index/getNamespace:getNamespace: its sim",
        ),
        ("rancher2.Namespace.get('x', 'local:p-1')", "rancher2:index/namespace:Namespace: its simulated"),
        ("rancher2.OidcClient('x', redirect_uris=[])", "rancher2:index/oidcClient:OidcClient: its provider"),
        (
            "import pulumi_tls; pulumi_tls.get_certificate(content='')",
            "tls:index/getCertificate:getCertificate: it has only the tls types",
        ),
        (
            "pulumi.CustomResource('other:index:Thing', 'x', opts=pulumi.ResourceOptions(version='1.2.3'))",
            "other:index:Thing: it has no other provider",
        ),
    ],
    ids=["function", "read", "newer-type", "unlisted-type", "missing-provider"],
)
def test_a_preview_names_what_it_cannot_rehearse(
    program: str, expected: str, run: Run, environ: dict[str, str], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    sdk = tmp_path / "packages" / "pulumi_other"
    sdk.mkdir(parents=True)
    (sdk / "pulumi-plugin.json").write_text(json.dumps({"resource": True, "name": "other", "version": "1.2.3"}))
    monkeypatch.syspath_prepend(sdk.parent)
    install(print).link_plugins(Path(environ["PULUMI_HOME"]))

    done = run(program, "preview")

    assert done.returncode
    assert f"The sandbox cannot rehearse {expected}" in done.stdout


def test_what_the_stand_in_rancher_has_is_created_and_read_back(run: Run) -> None:
    program = """
aws = rancher2.CloudCredential("aws", name="ec2", amazonec2_credential_config={"access_key": "a", "secret_key": "b"})
ec2 = {name: "x" for name in ("ami", "region", "subnet_id", "vpc_id", "zone")} | {"security_groups": ["x"]}
rancher2.MachineConfigV2("pool", generate_name="pool", amazonec2_config=ec2)
rancher2.Cluster("imported", name="edge")
found = aws.id.apply(lambda id: rancher2.get_cloud_credential(name="ec2").id == id)
found.apply(lambda same: print(f"found the credential: {same}"))
print("command:", rancher2.get_cluster(name="local").cluster_registration_token.command)
provisioned = rancher2.ClusterV2("provisioned", name="apps", kubernetes_version="v1.34.8+rke2r1")
version = rancher2.get_cluster_v2_output(name=provisioned.id.apply(lambda _: "apps")).kubernetes_version
version.apply(lambda version: print(f"version: {version}"))
"""
    done = run(program, *UP)

    assert done.returncode == 0, done.stdout
    assert "found the credential: True" in done.stdout
    # This block is a list in Terraform and one object in the SDK.
    assert "command: kubectl apply" in done.stdout
    assert "version: v1.34.8+rke2r1" in done.stdout
