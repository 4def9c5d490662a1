"""Creates the management cluster as RKE2 on AWS."""
