"""What a protected environment could not restore. The policies refuse each gap, and `status` reports it."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from ranchstack.policies.rule import Rule
from ranchstack.policies.rules import backups as rules

from .config.settings import NAMESPACE, EnvironmentSettings
from .layers import LAYERS
from .stacks import Part, parts_of

SET_A_STORE = (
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
    return [gap for part in parts_of(settings) for gap in gaps_of(settings, part)]


def gaps_of(settings: EnvironmentSettings, part: Part) -> list[BackupGap]:
    """Return the gaps of one part that no exemption covers. A disposable environment has nothing to restore."""
    if settings.disposable:
        return []
    return [
        gap
        for gap in LAYERS[part.layer].backup_gaps(settings, part)
        if not any(fnmatchcase(gap.name, pattern) for pattern in settings.exempt_resources.get(gap.rule.name, []))
    ]


def snapshot_gaps(settings: EnvironmentSettings, part: Part) -> list[BackupGap]:
    """Return the gap of a cluster with its own etcd, if there is no bucket for its snapshots."""
    problem = "its etcd snapshots stay on its nodes, and would be lost with them"
    gap = BackupGap(part, rules.offsite_snapshots, problem, f"Add {bucket_lines(settings)}")
    return [] if settings.backups else [gap]


def bucket_lines(settings: EnvironmentSettings) -> str:
    account = "" if settings.aws.account_id else f' with `{NAMESPACE}:aws: {{accountId: "ID"}}`'
    return f"`{NAMESPACE}:backups: {{region: REGION}}`{account}"
