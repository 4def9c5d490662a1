"""Helpers for the components that work inside a Kubernetes cluster."""
