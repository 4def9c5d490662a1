"""A lab is one environment in a sandbox, driven as a user would and read back from the servers."""

import base64
import gzip
import json
import subprocess
import sys
from contextlib import contextmanager

import boto3
from botocore.config import Config

from ranchstack.cli import debug
from ranchstack.cli.console import UNEXPECTED
from ranchstack.sandbox import Sandbox

from .settings import changed, sample, write_project


class Lab:
    def __init__(self, folder, environment, config=None):
        """Write a project with `config`. Without it, use the project that is in `folder` as it is."""
        self.folder, self.environment, self.config = folder, environment, config or sample(environment, folder)
        if config:
            self.change()
        self.sandbox = Sandbox(folder)
        self.sandbox.up(print)
        self.world = self.sandbox.world

    def change(self, **changes):
        """Edit the settings file. None removes a key."""
        self.config = changed(self.config, **changes)
        write_project(self.folder, **{self.environment: self.config})

    @contextmanager
    def changing(self, **changes):
        """Edit the settings file until the block ends."""
        before = self.config
        self.change(**changes)
        try:
            yield
        finally:
            self.config = before
            self.change()

    def cli(self, *args, status=0):
        """Run a command. The debug log, which explains a failure, is moved from the result's `stderr` to its `log`."""
        command = [sys.executable, "-m", "ranchstack", "--debug", "-C", str(self.folder), *args]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=900)
        shown = f"{args}\n{done.stderr[-9000:]}\n{done.stdout[-3000:]}"
        lines = done.stderr.splitlines(keepends=True)
        done.log = "".join(line for line in lines if line.startswith(debug.PREFIX))
        done.stderr = "".join(line for line in lines if not line.startswith(debug.PREFIX))
        assert status is None or done.returncode == status, shown
        assert "Traceback" not in done.stdout + done.stderr and UNEXPECTED not in done.stderr, shown
        return done

    def run(self, operation, *args, status=0):
        """Run `preview`, `up`, `destroy` or `drift`, and return the report's layers by stack name."""
        # A skipped preview would show no change, whatever the providers think.
        flags = {"preview": ["--force"], "drift": []}.get(operation, ["--yes"])
        done = self.cli(operation, self.environment, "--sandbox", "--json", *flags, *args, status=status)
        return {layer["stack"]: layer for layer in json.loads(done.stdout)["layers"]}

    def rotate(self, what, *args, status=0):
        """Return the outcomes by credential, or the problems of a refusal."""
        done = self.cli("rotate", self.environment, what, "--sandbox", "--json", "--yes", *args, status=status)
        report = json.loads(done.stdout)
        return report["problems"] if status == 2 else {one["name"]: one for one in report["credentials"]}

    def outputs(self, *args):
        return json.loads(self.cli("output", self.environment, "--sandbox", "--json", "--show-secrets", *args).stdout)

    def pulumi(self, *args, status=0):
        return self.cli("sandbox", "run", "--", "pulumi", "--non-interactive", *args, status=status)

    def assert_up_to_date(self, *args):
        previewed = self.run("preview", *args)
        assert previewed
        assert {stack: (layer["result"], layer["steps"]) for stack, layer in previewed.items()} == {
            stack: ("unchanged", []) for stack in previewed
        }

    def tool(self, *command, input=None):
        rehearsal = self.sandbox.rehearsal(self.environment)
        done = subprocess.run(command, env=rehearsal.environ, input=input, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def kubectl(self, cluster, *args):
        """Run kubectl on `cluster`, which is a key of `world.clusters()`."""
        kubeconfig = self.sandbox.folder / "test.kubeconfig"
        kubeconfig.write_text(self.world.clusters()[cluster])
        return self.tool("kubectl", "--kubeconfig", str(kubeconfig), *args)

    def get(self, cluster, namespace, *what):
        return json.loads(self.kubectl(cluster, "get", "--namespace", namespace, *what, "--output", "json"))

    def secret(self, cluster, namespace, name):
        data = self.get(cluster, namespace, "secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def releases(self, cluster, namespace):
        """Return Helm's records of the deployed releases by name. `config` is the values, `version` the revision."""
        records = self.get(cluster, namespace, "secrets", "--selector", "owner=helm,status=deployed")["items"]
        packed = (base64.b64decode(base64.b64decode(record["data"]["release"])) for record in records)
        return {release["name"]: release for release in (json.loads(gzip.decompress(one)) for one in packed)}

    def aws(self, service, region="us-east-1", key=None):
        """Return a client that signs with `key`, an access key and its secret, or else as the account itself."""
        environ = self.world.environ(self.environment)
        access_key, secret_key = key or (environ["AWS_ACCESS_KEY_ID"], environ["AWS_SECRET_ACCESS_KEY"])
        return boto3.client(
            service,
            region_name=region,
            aws_access_key_id=access_key,
            aws_secret_access_key=secret_key,
            verify=environ["AWS_CA_BUNDLE"],
            config=Config(proxies={"http": environ["HTTPS_PROXY"], "https": environ["HTTPS_PROXY"]}),
        )

    def azure(self, kind):
        """Return the resources whose id has `kind`, such as managedClusters, before their name."""
        return [one for one in self.world.azure_resources() if one["id"].split("/")[-2].lower() == kind.lower()]

    def rancher(self, schema):
        config = self.config["rancher"]
        return self.world.rancher_objects(config.get("hostname") or config["url"].removeprefix("https://"), schema)
