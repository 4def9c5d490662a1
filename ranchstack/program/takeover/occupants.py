"""What a cluster holds where a footprint would go, and whether that may be taken over."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from lightkube import ALL_NS
from lightkube.generic_resource import create_namespaced_resource

from ranchstack.components.errors import Problem
from ranchstack.components.kube.reader import DEPLOYMENT, SECRET, Kind, Object, Reader
from ranchstack.components.rancher import pem

from .. import consent
from ..environment import Environment
from .footprints import CA_SECRET, Footprint, given_ca
from .wording import how_to_adopt

_ACCOUNT = create_namespaced_resource("", "v1", "ServiceAccount", "serviceaccounts")


@dataclass(frozen=True, kw_only=True)
class Occupants:
    deployments: list[Object]
    releases: list[str]
    """Those of which Helm has a record."""
    secrets: dict[str, Object]
    accounts: dict[str, Object]
    ca: Object | None
    """The Secret with Rancher's private CA, whether or not we would write it."""

    @property
    def descriptions(self) -> list[str]:
        """It leaves out what our own `destroy` keeps."""
        objects = {"Secret": self.secrets, "ServiceAccount": self.accounts}
        return [
            *(f"Helm release {name}" for name in self.releases),
            *(f"Deployment {_path(one)}" for one in self.deployments),
            *(f"{kind} {_path(one)}" for kind in objects for one in objects[kind].values() if not _is_leftover(one)),
        ]


async def occupants(cluster: Reader, footprint: Footprint) -> Occupants:
    namespace = footprint.namespace

    async def named(kind: Kind, names: tuple[str, ...]) -> dict[str, Object]:
        return {
            name: one for name in names for one in await cluster.find(kind, namespace, fields={"metadata.name": name})
        }

    searched = ALL_NS if footprint.images else namespace
    deployments = await cluster.find(DEPLOYMENT, searched) if footprint.deployments else []
    return Occupants(
        deployments=[one for one in deployments if _runs(one, footprint)],
        releases=[
            name
            for name in footprint.releases
            if await cluster.find(SECRET, namespace, labels={"owner": "helm", "name": name})
        ],
        secrets=await named(SECRET, footprint.secrets),
        accounts=await named(_ACCOUNT, footprint.accounts),
        ca=(await named(SECRET, (CA_SECRET,))).get(CA_SECRET) if footprint.is_rancher else None,
    )


def problems(environment: Environment, footprint: Footprint, found: Occupants) -> Iterator[Problem]:
    """`found` is not in this environment's state."""
    adopted = environment.settings.adopt.get(footprint.resource) == footprint.id
    if found.releases or not (adopted or _is_handed_over(footprint, found)):
        steps = [] if adopted else [how_to_adopt(footprint.resource, footprint.id)]
        if found.releases:
            selector = f"owner=helm,name in ({','.join(found.releases)})"
            delete = f"kubectl -n {footprint.namespace} delete secrets --selector '{selector}'"
            steps.append(f"delete Helm's records with `{delete}`")
        message = (
            f"the cluster already has {footprint.title} ({', '.join(found.descriptions)}), and the state of "
            f"{environment.project}/{environment.name} does not. If the project or the settings file was renamed or "
            "copied, or this is another backend, put that right. To take it over, read about `adopt` in "
            f"docs/migrating.md, then {' and '.join(steps)}. {footprint.advice}"
        )
        yield Problem(footprint.setting, message.strip())
    elif footprint.is_rancher and not _keeps_ca(environment, found) and "new-ca" not in consent.given():
        yield Problem(
            "rancher.tls",
            "this is another CA than the adopted Rancher has, which would disconnect every downstream cluster until "
            "its agents are deployed again. Supply the certificate and CA that it serves now, or "
            f"{consent.how_to_give('new-ca')}.",
        )


def _path(found: Object) -> str:
    return "{namespace}/{name}".format_map(found["metadata"])


def _runs(deployment: Object, footprint: Footprint) -> bool:
    metadata = deployment["metadata"]
    if metadata.get("deletionTimestamp"):
        return False
    if metadata["namespace"] == footprint.namespace and metadata["name"] in footprint.deployments:
        return True
    images = (container.get("image", "") for container in deployment["spec"]["template"]["spec"]["containers"])
    return bool(footprint.images) and any(re.search(rf"(^|/)({footprint.images})([:@][^/]*)?$", one) for one in images)


def _is_leftover(found: Object) -> bool:
    """Whether Pulumi or cert-manager wrote it. Alone, such an object is what an uninstallation has left."""
    metadata = found["metadata"]
    managers = (entry.get("manager", "") for entry in metadata.get("managedFields", []))
    is_issued = "cert-manager.io/certificate-name" in metadata.get("annotations", {})
    return is_issued or any(manager.startswith("pulumi-kubernetes") for manager in managers)


def _is_handed_over(footprint: Footprint, found: Occupants) -> bool:
    """Whether all that runs belongs to our releases by name. Helm has no record of them, so someone gave them up."""
    ours = {(footprint.namespace, name) for name in footprint.releases}
    notes = [one["metadata"].get("annotations", {}) for one in found.deployments]
    owners = {(one.get("meta.helm.sh/release-namespace"), one.get("meta.helm.sh/release-name")) for one in notes}
    return bool(owners) and owners <= ours


def _keeps_ca(environment: Environment, found: Occupants) -> bool:
    rancher = environment.settings.installed_rancher
    if not found.deployments and not found.ca:  # no Rancher has run here
        return True
    if rancher and rancher.tls.source == "generated":
        return False
    ours, held = given_ca(environment), ((found.ca or {}).get("data") or {}).get("cacerts.pem", "")
    if ours and held:
        with suppress(ValueError):
            return set(pem.read_certificates(ours)) <= set(pem.read_certificates(base64.b64decode(held).decode()))
    return not ours and not held
