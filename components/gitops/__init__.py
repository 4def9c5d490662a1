"""Components and settings for Flux, its repository credentials, and the Harness delegate."""
