"""Custom roles, and the bindings that grant roles on Rancher, a cluster or a project."""
