"""The steps that install rancher-backup on a cluster for the duration of a restore."""

import shlex
from collections.abc import Mapping

from ranchstack.components.kube.values import Values, merge
from ranchstack.components.rancher.backup import names
from ranchstack.components.rancher.backup.settings import RancherBackupSettings
from ranchstack.components.rancher.backup.values import registry_values
from ranchstack.components.rancher.settings import PULL_SECRET, RegistrySettings
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.settings import NAMESPACE

from .steps import RestoreStep, Shell

CRDS, OPERATOR = CHARTS = ("rancher-backup-crd", "rancher-backup")


def chart_values(environment: Environment, chart: str) -> Values:
    """Return a chart's values as `up` gives them, but with no default bucket, since the Restore names its own."""
    rancher = environment.settings.installed_rancher
    assert rancher and rancher.backup
    if chart == CRDS:
        return environment.secret_values(chart)
    values = merge(merge(registry_values(rancher.registry), rancher.backup.values), environment.secret_values(chart))
    return {**values, "s3": {"enabled": False}}


class OperatorSteps:
    def __init__(self, shell: Shell, environment: Environment, stack: str) -> None:
        """`stack` is the name of the stack that contains Rancher."""
        rancher = environment.settings.installed_rancher
        assert rancher and rancher.backup
        self._settings: RancherBackupSettings = rancher.backup
        self._shell, self._stack, self._registry = shell, stack, rancher.registry
        self._version = str(environment.settings.versions.rancher_backup)
        self._helm = ["helm", "--kubeconfig", shell.kubeconfig, "--namespace", names.NAMESPACE]

    def install(self) -> RestoreStep:
        commands = [self._as_apply(self._shell.kubectl("create", "namespace", names.NAMESPACE))]
        if self._registry and self._registry.username:
            commands.append(self._pull_secret(self._registry))
        repository = self._settings.repository or names.REPOSITORY
        for chart in CHARTS:
            source = [f"{repository}/{chart}"] if repository.startswith("oci://") else [chart, "--repo", repository]
            install = ["upgrade", "--install", chart, *source, "--version", self._version, "--values", "-", "--wait"]
            commands.append(f"{self._shell.chart_values(chart)} | {shlex.join([*self._helm, *install])}")
        return RestoreStep("Install the backup operator for the restore. Do not install Rancher yet.", commands)

    def uninstall(self) -> str:
        return shlex.join([*self._helm, "uninstall", OPERATOR, CRDS])

    def secret(self, name: str, commands: Mapping[str, str], kind: str = "Opaque") -> str:
        """Return a command that fills each key of a Secret with what its command prints."""
        create = self._shell.kubectl("-n", names.NAMESPACE, "create", "secret", "generic", name, f"--type={kind}")
        return self._as_apply(" ".join([create, *(f"--from-file={key}=<({text})" for key, text in commands.items())]))

    def _pull_secret(self, registry: RegistrySettings) -> str:
        password = shlex.join(["pulumi", "config", "get", f"{NAMESPACE}:registryPassword", "--stack", self._stack])
        login = ["--arg", "host", registry.host.partition("/")[0], "--arg", "user", str(registry.username)]
        config = shlex.join(["jq", "-R", *login, '{auths: {($host): {auth: ($user + ":" + . | @base64)}}}'])
        data = {".dockerconfigjson": f"{password} | {config}"}
        return self.secret(PULL_SECRET, data, "kubernetes.io/dockerconfigjson")

    def _as_apply(self, create: str) -> str:
        """Turn a `create` command into an `apply`, because an earlier attempt may have left the object."""
        apply = self._shell.kubectl("apply", "--server-side", "--force-conflicts", "--filename=-")
        return f"{create} --dry-run=client --output=json | {apply}"
