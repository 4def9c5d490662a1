"""Simulates Rancher's API, as far as the rancher2 provider and the readiness checks use it."""
