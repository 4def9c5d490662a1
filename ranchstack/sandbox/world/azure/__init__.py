"""Simulates Azure Resource Manager and its sign-in, at their real host names."""
