"""The days left on every certificate, token and key, and what renews each."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from ranchstack.program.config.environment import Environment
from ranchstack.program.layers import LAYERS
from ranchstack.program.outputs import KEYS_CREATED, RENEWALS
from ranchstack.program.stacks import Part

from .pulumi_cli.engine import Engine

_USUAL_NOTICE = timedelta(days=30)
_ROTATIONS = {"backups": "backup-keys", "gitops": "deploy-key"}
_CURES = {
    "cluster.ca": "Rotate the cluster's CA with its own tools, then run `ranchstack up {name} --refresh`",
    "cluster.api-certificate": "Restart RKE2 on each server in turn, which renews it. AKS renews its own",
    "cluster.kubeconfig": "Set the secret kubeconfig anew or, for AKS, run `ranchstack up {name} --refresh`",
    "rancher.ca": "Follow 'Change the CA' in docs/operations.md",
    "rancher.certificate": "Supply a new one and run `ranchstack up {name}` or, for ACME, see why cert-manager has not",
    "rancher.api-token": "Make a new one in Rancher, set the secret rancherToken and run `ranchstack up {name}`",
}


@dataclass(frozen=True, kw_only=True)
class Credential:
    name: str
    """Such as rancher.api-token or downstream.apps.kubeconfig."""
    began: datetime | None = None
    ends: datetime | None = None
    """None if it never does, or could not be read."""
    cure: str = ""
    error: str | None = None

    @property
    def part(self) -> Part:
        layer, owner, *_ = self.name.split(".")
        return Part(layer, owner if LAYERS[layer].per_cluster else None)

    @property
    def days_left(self) -> int | None:
        return None if self.ends is None else max((self.ends - datetime.now(UTC)).days, 0)

    @property
    def near_its_end(self) -> bool:
        """Later than `up` renews it, so that this means a missed renewal; and half a year ahead for a ten-year CA."""
        if self.began is None or self.ends is None:
            return False
        life = self.ends - self.began
        return self.ends - datetime.now(UTC) <= min(life / 4, max(_USUAL_NOTICE, life / 20))

    @property
    def trouble(self) -> str | None:
        if self.error:
            return f"its end cannot be read: {self.error}"
        if not (self.ends and self.near_its_end):
            return None
        when = "it has ended" if self.ends <= datetime.now(UTC) else f"it ends on {self.ends:%Y-%m-%d at %H:%M} UTC"
        return f"{when}. {self.cure}."

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "ends": self.ends and self.ends.isoformat(timespec="seconds"),
            "daysLeft": self.days_left,
            "nearItsEnd": self.near_its_end,
            "trouble": self.trouble,
        }


def credentials(engine: Engine, environment: Environment, outputs: Mapping[str, Any]) -> list[Credential]:
    """`outputs` are those of all stacks, with secrets."""
    users = {
        name: cluster.local_user for name, cluster in environment.settings.downstream.items() if cluster.local_user
    }
    read = engine.probe("lifetimes", "lifetimes", outputs=outputs, deploy_users=users)

    def cure(name: str) -> str:
        by_up = name in outputs.get(RENEWALS.name, {}) or name not in _CURES
        return ("`ranchstack up {name} --force` renews it" if by_up else _CURES[name]).format(name=environment.name)

    ending = [
        Credential(
            name=name,
            began=_time(life.get("began")),
            ends=_time(life.get("ends")),
            error=life.get("error"),
            cure=cure(name),
        )
        for name, life in read.items()
    ]
    keys = [_key(environment, name, created) for name, created in outputs.get(KEYS_CREATED.name, {}).items()]
    renewals = outputs.get(RENEWALS.name, {})
    commands = [_join_command(name, renewals[name], cure(name)) for name in renewals if name.endswith(".join-command")]
    return sorted([*ending, *keys, *commands], key=lambda one: one.name)


def _join_command(name: str, expires: str, fix: str) -> Credential:
    """Rancher replaces the token only as it expires, so there is nothing to do, and no warning, before then."""
    return Credential(name=name, began=_time(expires), ends=_time(expires), cure=fix)


def _key(environment: Environment, name: str, created: str) -> Credential:
    """Such a key works for ever, so its end is the one that the settings give it."""
    began, command = datetime.fromisoformat(created), _ROTATIONS[name.partition(".")[0]]
    return Credential(
        name=f"{name}.key",
        began=began,
        ends=began + timedelta(days=environment.settings.key_life_days),
        cure=f"It still works, but is nearly keyLifeDays old: run `ranchstack rotate {environment.name} {command}`",
    )


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
