"""RKE2's server tokens, without which no snapshot can be restored: reading them, and the stores that keep them."""
