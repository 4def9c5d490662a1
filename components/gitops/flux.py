"""Installs Flux 2, and waits until it has applied the repository."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pulumi
from pulumi import Input, Resource, ResourceOptions

from ..access import ClusterAccess
from ..errors import NotReady, Refused
from ..generations import KeyGenerations
from ..kube import reader, resources
from ..kube.values import Values, lookup
from ..outputs import after, resolved
from ..readiness import until
from .apply_check import ApplyCheck, StillApplying
from .installation import SSH_SECRET, FluxInstallation
from .keys import SshKey
from .settings import KEEP, FluxSettings
from .source_check import SYNC, SourceCheck

_REPOSITORY = "https://fluxcd-community.github.io/helm-charts"
_HTTPS_SECRET = "flux-https"


@dataclass(frozen=True, kw_only=True)
class FluxArgs:
    settings: FluxSettings
    cluster: ClusterAccess
    version: Input[str]
    """The version of the flux2 chart."""
    sync_version: Input[str]
    """The version of the flux2-sync chart."""
    ssh_key: SshKey | None = None
    """The deploy key for an SSH repository. By default one is generated."""
    key_generations: KeyGenerations = field(default_factory=KeyGenerations)
    """The generations of a generated key that is being rotated, or has been."""
    password: Input[str] | None = field(default=None, repr=False)
    """The password for `settings.username`."""
    secret_values: Mapping[str, Any] | None = field(default=None, repr=False)
    sync_secret_values: Mapping[str, Any] | None = field(default=None, repr=False)


class Flux(FluxInstallation):
    """Flux 2 and its credentials. Removing it leaves the CRDs and every application in place."""

    def __init__(self, name: str, args: FluxArgs, opts: ResourceOptions | None = None) -> None:
        settings = args.settings
        if settings.username and args.password is None:
            raise Refused.because("username", "needs a password. Give one, or remove it for a public repository.")
        super().__init__(name, settings, args.cluster, opts)
        self._args = args

        # source-controller reads the secret at every fetch, so new credentials need no restart.
        secret_name, credentials = self._credentials(name)
        self._parts: list[Resource] = []
        if credentials:
            self._parts.append(resources.secret(name, secret_name, self._namespace, credentials, self._child))
        controllers = resources.release(
            name,
            chart="flux2",
            repository=settings.repository or _REPOSITORY,
            version=args.version,
            namespace=self._namespace,
            values=settings.over(_controller_values(settings), args.secret_values),
            opts=self._child,
        )
        sync = resources.release(
            name,
            chart="flux2-sync",
            release_name=SYNC,
            repository=settings.sync.repository or settings.repository or _REPOSITORY,
            version=args.sync_version,
            namespace=after(self._namespace, controllers, *self._parts),
            values=settings.sync.over(
                _sync_values(settings, secret_name if credentials else None), args.sync_secret_values
            ),
            opts=self._child,
        )
        self._parts.append(sync)
        self.register_outputs({"publicKey": self.public_key})

    def _credentials(self, name: str) -> tuple[str, dict[str, Input[str]]]:
        args, settings = self._args, self._args.settings
        if settings.uses_ssh:
            key = self._deploy_key(name, args.ssh_key, args.key_generations)
            return SSH_SECRET, {
                "identity": key.private,
                "identity.pub": key.public,
                "known_hosts": settings.known_hosts,
            }
        data: dict[str, Input[str]] = {"ca.crt": settings.ca_certificate} if settings.ca_certificate else {}
        if settings.username and args.password is not None:
            data |= {"username": settings.username, "password": args.password}
        return _HTTPS_SECRET, data

    async def ready(self) -> None:
        """Wait until Flux has fetched and applied the repository. Raise `Waiting` if that needs a person."""
        if pulumi.runtime.is_dry_run():
            return
        settings = self._args.settings
        async with reader.connect(await resolved(self._args.cluster.kubeconfig, *self._parts)) as cluster:
            public_key = None if self.public_key is None else await resolved(self.public_key)
            source = SourceCheck(cluster, settings.namespace, SYNC, public_key)
            step = f"Flux fetches {settings.url}"
            await until(step, source.require_fetch, seconds=settings.ready_timeout_seconds, resource=self)
            applying = ApplyCheck(cluster, settings.namespace)
            step = f"Flux applies {settings.path}"
            try:
                await until(step, applying.require_apply, seconds=settings.ready_timeout_seconds, resource=self)
            except NotReady as error:
                if not isinstance(error.__context__, StillApplying):
                    raise
                pulumi.log.warn(
                    f"Flux has not finished applying {settings.path}: {error.__context__}. "
                    "It continues by itself, and `ranchstack status` reports a failure.",
                    self,
                )


def _controller_values(settings: FluxSettings) -> Values:
    # The migration's Job runs the image of the chart's install check, and must be able to start wherever that can.
    like_the_check = {
        key: value
        for key in ("nodeSelector", "affinity", "tolerations", "annotations", "securityContext")
        if (value := lookup(settings.values, f"cli.{key}"))
    }
    # It also runs under that controller's service account, and would never start without it.
    can_migrate = lookup(settings.values, "kustomizeController.create") is not False
    return {
        "crds": {
            # The chart's CRDs are plain templates, and deleting one deletes every object of its kind.
            "annotations": KEEP,
            # Kubernetes refuses a CRD that drops a version which was ever stored. Charts before 2.18.3 ignore this.
            "migration": {"enabled": can_migrate, **like_the_check},
        }
    }


def _sync_values(settings: FluxSettings, secret_name: str | None) -> Values:
    source: Values = {"url": settings.url, "ref": {"branch": settings.branch}, "interval": settings.interval}
    if secret_name:
        source["secretRef"] = {"name": secret_name}
    applying = {"path": settings.path, "prune": settings.prune, "interval": settings.interval}
    return {"gitRepository": {"spec": source}, "kustomization": {"spec": {**applying, "deletionPolicy": "Orphan"}}}
