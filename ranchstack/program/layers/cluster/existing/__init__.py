"""A management cluster that already exists, and is reached through the secret `kubeconfig`."""
