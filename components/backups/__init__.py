"""Components and settings for the bucket that stores etcd snapshots."""
