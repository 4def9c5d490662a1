"""Where Rancher runs. Every `up` loads this, so it imports no settings model."""

NAMESPACE = "cattle-system"
