"""Names Rancher's namespace. Every `up` loads this, so it imports no settings model."""

NAMESPACE = "cattle-system"
