"""Provides the cluster's subnets, in a new or an existing VPC."""
