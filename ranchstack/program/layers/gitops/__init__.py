"""The gitops layer: Flux and the Harness delegate, on any cluster of the environment."""
