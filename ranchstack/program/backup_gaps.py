"""What a protected environment could not restore. The policies refuse each gap, and `status` reports it."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ranchstack.components.kube.values import lookup
from ranchstack.components.rancher.backup.releases import chart_major, known_release, only_resource_set
from ranchstack.policies.rule import Rule
from ranchstack.policies.rules import backups as rules

from .layers import Part, parts
from .settings import NAMESPACE, EnvironmentSettings
from .token_store import token_store

_STORE = (
    f"Under `{NAMESPACE}:backups`, set `tokenStore: {{kind: keyVault, vaultId: ID}}` or "
    "`tokenStore: {kind: parameterStore, region: REGION}`"
)


@dataclass(frozen=True)
class BackupGap:
    part: Part
    rule: Rule
    problem: str
    fix: str

    @property
    def name(self) -> str:
        """The resource name that an exemption matches."""
        return f"{self.part}.{self.rule.name}"

    @property
    def message(self) -> str:
        exemption = f"{{rule: {self.rule.name}, resource: {self.part}.*, reason: WHY}}"
        return f"{self.problem}. {self.fix}. To do without, add `- {exemption}` under `{NAMESPACE}:policyExemptions`."


def backup_gaps(settings: EnvironmentSettings) -> list[BackupGap]:
    return [gap for part in parts(settings) for gap in gaps_of(settings, part)]


def gaps_of(settings: EnvironmentSettings, part: Part) -> list[BackupGap]:
    """Return the gaps of one part that no exemption covers. A disposable environment has nothing to restore."""
    if settings.disposable:
        return []
    return [
        gap
        for gap in _gaps(settings, part)
        if not any(fnmatchcase(gap.name, pattern) for pattern in settings.exempt_resources.get(gap.rule.name, []))
    ]


def _gaps(settings: EnvironmentSettings, part: Part) -> Iterator[BackupGap]:
    on_rke2 = settings.cluster is not None and settings.cluster.kind == "rke2"
    kind = settings.downstream[str(part.cluster)].kind if part.layer == "downstream" else None
    if not settings.backups and (kind in ("rke1", "rke2") or (part.layer == "cluster" and on_rke2)):
        problem = "its etcd snapshots stay on its nodes, and would be lost with them"
        yield BackupGap(part, rules.offsite_snapshots, problem, f"Add {_bucket_lines(settings)}")
    if settings.backups and kind == "rke2" and not token_store(settings):
        problem = "its server token is kept only in the state, and no snapshot can be restored without it"
        yield BackupGap(part, rules.kept_server_tokens, problem, _STORE)
    if part.layer != "rancher" or not (rancher := settings.installed_rancher):
        return
    # Rancher keeps all its data in its cluster's etcd, so the snapshots of an RKE2 management cluster hold it.
    if not rancher.backup and not (on_rke2 and settings.backups):
        lines = _bucket_lines(settings) if on_rke2 else _operator_lines(settings)
        yield BackupGap(part, rules.offsite_rancher_backups, "nothing backs up Rancher's data", f"Add {lines}")
    if rancher.backup and lookup(rancher.backup.values, "s3.enabled") is False:
        fix = "Remove `s3.enabled` from rancher.backup.values"
        yield BackupGap(part, rules.offsite_rancher_backups, "Rancher's backups stay in its cluster", fix)
    if rancher.backup and not token_store(settings):
        problem = "the key to Rancher's backups is kept only in the state, and none can be restored without it"
        yield BackupGap(part, rules.kept_backup_key, problem, _STORE)


def _bucket_lines(settings: EnvironmentSettings) -> str:
    account = "" if settings.aws.account_id else f' with `{NAMESPACE}:aws: {{accountId: "ID"}}`'
    return f"`{NAMESPACE}:backups: {{region: REGION}}`{account}"


def _operator_lines(settings: EnvironmentSettings) -> str:
    rancher = str(settings.versions.rancher)
    version = known_release(rancher) or f"{chart_major(rancher)}.X.Y+upA.B.C"
    options = f"resourceSet: {only}" if (only := only_resource_set(rancher)) else ""
    lines = (
        f"`backup: {{{options}}}` under `{NAMESPACE}:rancher` and "
        f'`rancherBackup: "{version}"` under `{NAMESPACE}:versions`'
    )
    return lines if settings.backups else f"{lines}, and {_bucket_lines(settings)}"
