"""Creates the management cluster on AKS."""
