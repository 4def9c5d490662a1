"""The backups layer: an S3 bucket with a user for each backup source, or an existing bucket."""
