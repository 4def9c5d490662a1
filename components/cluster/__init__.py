"""Components and settings for the management cluster and its ingress."""
