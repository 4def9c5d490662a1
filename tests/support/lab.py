"""One environment in a sandbox of its own, driven as a user would and read back from the servers."""

import base64
import gzip
import json
import subprocess
import sys

import boto3
from botocore.config import Config

from ranchstack.cli import debug
from ranchstack.cli.console import UNEXPECTED
from ranchstack.sandbox import Sandbox

from .settings import changed, write_project


class Lab:
    def __init__(self, folder, environment, config):
        self.folder, self.environment, self.config = folder, environment, config
        self.change()
        self.sandbox = Sandbox(folder)
        self.sandbox.up(print)
        self.world = self.sandbox.world

    def change(self, **changes):
        """Edit the settings file. None removes a key."""
        self.config = changed(self.config, **changes)
        write_project(self.folder, **{self.environment: self.config})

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
        """`preview`, `up`, `destroy` or `drift`. Returns the report's layers by stack name."""
        # A preview that was spared would show no change, whatever the providers think.
        flags = {"preview": ["--force"], "drift": []}.get(operation, ["--yes"])
        done = self.cli(operation, self.environment, "--sandbox", "--json", *flags, *args, status=status)
        return {layer["stack"]: layer for layer in json.loads(done.stdout)["layers"]}

    def outputs(self, *args):
        return json.loads(self.cli("output", self.environment, "--sandbox", "--json", "--show-secrets", *args).stdout)

    def pulumi(self, *args, status=0):
        return self.cli("sandbox", "run", "--", "pulumi", "--non-interactive", *args, status=status)

    def assert_settled(self, *args):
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
        """`cluster` is a key of `world.clusters()`."""
        kubeconfig = self.sandbox.folder / "test.kubeconfig"
        kubeconfig.write_text(self.world.clusters()[cluster])
        return self.tool("kubectl", "--kubeconfig", str(kubeconfig), *args)

    def get(self, cluster, namespace, *what):
        return json.loads(self.kubectl(cluster, "get", "--namespace", namespace, *what, "--output", "json"))

    def secret(self, cluster, namespace, name):
        data = self.get(cluster, namespace, "secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def releases(self, cluster, namespace):
        """Helm's own records of what is deployed, by name. `config` is the values, and `version` the revision."""
        records = self.get(cluster, namespace, "secrets", "--selector", "owner=helm,status=deployed")["items"]
        packed = (base64.b64decode(base64.b64decode(record["data"]["release"])) for record in records)
        return {release["name"]: release for release in (json.loads(gzip.decompress(one)) for one in packed)}

    def aws(self, service, region="us-east-1"):
        environ = self.world.environ(self.environment)
        return boto3.client(
            service,
            region_name=region,
            aws_access_key_id=environ["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=environ["AWS_SECRET_ACCESS_KEY"],
            verify=environ["AWS_CA_BUNDLE"],
            config=Config(proxies={"http": environ["HTTPS_PROXY"], "https": environ["HTTPS_PROXY"]}),
        )

    def azure(self, kind):
        """The resources whose id has `kind`, such as managedClusters, before their name."""
        return [one for one in self.world.azure_resources() if one["id"].split("/")[-2].lower() == kind.lower()]

    def rancher(self, schema):
        config = self.config["rancher"]
        return self.world.rancher_objects(config.get("hostname") or config["url"].removeprefix("https://"), schema)
