"""Listing, proving, taking and restoring backups. `Deployment.backups` is the way in."""
