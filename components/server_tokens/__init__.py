"""Reads and stores RKE2's server tokens, without which no snapshot can be restored."""
