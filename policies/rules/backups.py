"""Defines the rules that ensure a protected environment can be restored.

A split stack's pack sees only that stack's resources, and a rule about a missing resource could be checked only after
the others had changed. So the program registers each gap that it finds in the settings, as a resource to refuse.
"""

from collections.abc import Iterator

from ..record import Record
from ..rule import Rule

GAP = "ranchstack:index:BackupGap"


def _refusing(name: str, description: str) -> Rule:
    def check(gap: Record, _: object) -> Iterator[str]:
        if gap.input("rule") == name:
            yield gap.input("message")

    return Rule(name, description, (GAP,), check, needs_stack=False)


offsite_rancher_backups = _refusing("offsite-rancher-backups", "Rancher's data is backed up outside its cluster.")
offsite_snapshots = _refusing("offsite-snapshots", "Each cluster's etcd snapshots leave its nodes.")
kept_server_tokens = _refusing("kept-server-tokens", "The server tokens that snapshots need outlive the state.")
kept_backup_key = _refusing("kept-backup-key", "The key to Rancher's backups outlives the state.")
