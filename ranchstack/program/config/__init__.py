"""Reads, merges and validates an environment's settings."""
