"""A management cluster on AKS."""
