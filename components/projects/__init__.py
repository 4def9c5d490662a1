"""Rancher's projects, with their members, quotas and namespaces."""
