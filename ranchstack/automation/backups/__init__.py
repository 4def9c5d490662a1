"""Lists, verifies, takes and restores backups. The entry point is `Deployment.backups`."""
