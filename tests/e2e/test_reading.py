"""Secrets in the states of several stacks are decrypted with as few key derivations as possible."""

import json
import subprocess

import pytest

from ranchstack.automation import EngineError, Project
from ranchstack.automation.pulumi_cli.backend import Backend
from ranchstack.automation.pulumi_cli.engine import Engine
from ranchstack.automation.pulumi_cli.state import revealed
from ranchstack.program.stacks import StackId
from tests.support.settings import sample, write_project

BACKUPS, CLUSTER, RANCHER, DOWNSTREAM = STACKS = [
    StackId("staging", layer) for layer in ("backups", "cluster", "rancher", "downstream")
]
AWKWARD = 'Grüße: "yes"\n# {}'


def secret(value):
    return {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "plaintext": json.dumps(value)}


class Counting(Engine):
    decrypting = 0

    def run(self, args, *rest):
        self.decrypting += "--show-secrets" in args
        return super().run(args, *rest)


@pytest.fixture(scope="module")
def open_backend(open_lab, tmp_path_factory):
    """Two stacks share the file's salt, one has a salt of its own, and one a KMS key."""
    lab, folder = open_lab("staging", sample("staging")), tmp_path_factory.mktemp("reading")
    environ = lab.sandbox.rehearsal("staging").environ
    write_project(folder, staging=lab.config)

    def pulumi(*args, input=None):
        done = subprocess.run(["pulumi", *args], cwd=folder, env=environ, input=input, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def new_key(stack, provider):
        pulumi("stack", "init", str(stack), "--secrets-provider", provider)
        own_file = folder / f"Pulumi.{stack}.yaml"
        settings = dict(line.split(": ") for line in own_file.read_text().splitlines())
        own_file.unlink()
        if provider == "passphrase":
            return {"type": "passphrase", "state": {"salt": settings["encryptionsalt"]}}
        return {"type": "cloud", "state": {"url": provider, "encryptedkey": settings["encryptedkey"]}}

    kms = f"awskms://{lab.aws('kms').create_key()['KeyMetadata']['KeyId']}?region=us-east-1&awssdk=v2"
    keys = {stack: new_key(stack, kms if stack == DOWNSTREAM else "passphrase") for stack in STACKS}
    keys[CLUSTER] = keys[BACKUPS]
    for stack, key in keys.items():
        outputs = {"name": stack.layer, "text": secret(AWKWARD), "nested": secret({"inner": [secret(stack.layer)]})}
        urn = f"urn:pulumi:{stack}::ranchstack::pulumi:pulumi:Stack::ranchstack-{stack}"
        root = {"urn": urn, "type": "pulumi:pulumi:Stack", "outputs": outputs}
        state = {"version": 3, "deployment": {"secrets_providers": key, "resources": [root]}}
        pulumi("stack", "import", "--stack", str(stack), input=json.dumps(state))

    def open_one(**variables):
        engine = Counting(environ | variables)
        return Backend(Project(folder), "staging", engine), engine

    return open_one


def test_the_cli_decrypts_only_the_state_that_is_under_no_passphrase(open_backend):
    backend, engine = open_backend()
    assert backend.all_outputs(STACKS, show_secrets=True) == {
        stack: {"name": stack.layer, "text": AWKWARD, "nested": {"inner": [stack.layer]}} for stack in STACKS
    }
    assert engine.decrypting == 1


def test_our_decryption_gives_what_the_clis_does(open_backend):
    backend, _ = open_backend()
    assert backend.deployment(RANCHER) == revealed(backend.export(RANCHER, show_secrets=True)["deployment"])


def test_a_wrong_passphrase_is_named(open_backend):
    backend, _ = open_backend(PULUMI_CONFIG_PASSPHRASE="wrong")
    with pytest.raises(EngineError, match="incorrect passphrase"):
        backend.deployments([BACKUPS, CLUSTER])


def test_outputs_without_their_secrets_need_no_key(open_backend):
    backend, _ = open_backend(PULUMI_CONFIG_PASSPHRASE="wrong")
    assert backend.all_outputs([BACKUPS, RANCHER], show_secrets=False) == {
        stack: {"name": stack.layer, "text": "[secret]", "nested": "[secret]"} for stack in (BACKUPS, RANCHER)
    }
