"""Sign-in to Rancher through an identity provider."""
