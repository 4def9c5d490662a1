"""Simulates roles, bindings and projects, and what they cause in the clusters."""
