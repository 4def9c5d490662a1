"""Promotion copies versions from one environment to the next."""
