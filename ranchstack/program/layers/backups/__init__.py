"""The backups layer: an S3 bucket with a user for each backup source, or an existing bucket."""

# The logical name of a managed bucket. It is also the name under `adopt`, and the consent to lose the bucket.
BUCKET_RESOURCE = "backups.bucket"
