"""Simulates rancher-backup."""
