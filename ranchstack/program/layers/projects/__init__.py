"""The projects layer: Rancher projects with their members, quotas and namespaces."""
