"""Components and settings for Rancher: its certificate, Helm release, readiness checks and first login."""
