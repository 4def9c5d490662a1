"""A toy layer, which keeps one generated credential in Rancher."""
