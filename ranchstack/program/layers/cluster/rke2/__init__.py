"""A management cluster of RKE2 servers on EC2."""
