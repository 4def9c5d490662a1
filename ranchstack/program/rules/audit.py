from collections.abc import Iterator

from ranchstack.components.downstream import audit_policy
from ranchstack.components.errors import Problem

from ..parsing import Parsed
from ..versions.table import minor_of


def problems(parsed: Parsed) -> Iterator[Problem]:
    for name, cluster in parsed.settings.downstream.items():
        if cluster.kind == "imported" or not cluster.audit_log.enabled:
            continue
        version = cluster.kubernetes_version or parsed.settings.versions.downstream
        if (
            version
            and minor_of(version) < (1, 36)
            and audit_policy.ANY_GROUP in audit_policy.groups(cluster.audit_log.policy)
        ):
            yield Problem(
                f"downstream.{name}.auditLog.policy",
                f'has the group "*", with which the API server of {version} does not start. Name each group, or '
                "leave resources out to match all.",
            )
