"""Defines the settings of the API server's audit log, and its default policy."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from ..effects import When, needs_consent
from ..reading import load_yaml
from ..settings import Settings, shaped
from . import audit_policy
from .effects import RESTARTS_CONTROL_PLANE

_WRITES = ["create", "update", "patch", "delete", "deletecollection"]

# The first rule that matches a request decides.
DEFAULT_POLICY: dict[str, Any] = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "nonResourceURLs": ["/healthz*", "/livez*", "/readyz*", "/metrics*", "/version*"]},
        # The bodies of these requests contain credentials, which must not be logged.
        {
            "level": "Metadata",
            "resources": [
                {"group": "", "resources": ["secrets", "configmaps", "serviceaccounts/token"]},
                {"group": "authentication.k8s.io", "resources": ["tokenreviews"]},
            ],
        },
        {"level": "RequestResponse", "resources": [{"group": "authorization.k8s.io"}]},
        {
            "level": "RequestResponse",
            "verbs": _WRITES,
            "resources": [{"group": "", "resources": ["pods"]}, {"group": "rbac.authorization.k8s.io"}],
        },
        {"level": "Metadata"},
    ],
}


# The API server takes 0 as no limit.
_KEEPS_LESS = needs_consent(
    "deletes older audit logs", When("lower", lambda old, new: new != 0 and (old == 0 or new < old))
)


class AuditLog(Settings):
    """The API server's audit log, on each control plane node."""

    enabled: Annotated[bool, RESTARTS_CONTROL_PLANE] = Field(
        default=True, description="Whether the API server logs requests."
    )
    max_age_days: Annotated[int, _KEEPS_LESS, RESTARTS_CONTROL_PLANE] = Field(
        default=30, ge=0, description="How many days old log files are kept. 0 means no limit."
    )
    max_backups: Annotated[int, _KEEPS_LESS, RESTARTS_CONTROL_PLANE] = Field(
        default=10, ge=0, description="How many old log files are kept. 0 means no limit."
    )
    max_size_mb: Annotated[int, _KEEPS_LESS, RESTARTS_CONTROL_PLANE] = Field(
        default=100, ge=1, description="The size in megabytes at which the log is rotated."
    )
    path: Annotated[
        Annotated[str, shaped(r"-|(/[^/\s]+)+", "a file's absolute path, or - for standard output")] | None,
        RESTARTS_CONTROL_PLANE,
    ] = Field(
        default=None,
        description="The log file's absolute path, or - for standard output. The default is the distribution's own.",
    )
    format: Annotated[Literal["json", "legacy"], RESTARTS_CONTROL_PLANE] = Field(
        default="json", description="The format of each log line."
    )
    policy: Annotated[dict[str, Any], RESTARTS_CONTROL_PLANE] = Field(
        default=DEFAULT_POLICY, description="A Kubernetes audit Policy, as a map or as YAML text."
    )

    @field_validator("policy", mode="before", json_schema_input_type=dict[str, Any] | str)
    @classmethod
    def _is_a_policy(cls, policy: Any) -> Any:
        if isinstance(policy, str):
            policy = load_yaml(policy)
        if not isinstance(policy, dict) or any(
            policy.get(key) != DEFAULT_POLICY[key] for key in ("apiVersion", "kind")
        ):
            raise ValueError("this is not an audit policy. Give one with apiVersion audit.k8s.io/v1 and kind Policy.")
        audit_policy.validate(policy)
        return policy
