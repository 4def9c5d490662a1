"""Backs up Rancher's own data with the rancher-backup operator."""
