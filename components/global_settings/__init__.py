"""The values of Rancher's own settings."""
