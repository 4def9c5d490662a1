"""The stand-in for rancher-backup."""
