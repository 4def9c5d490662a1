"""Components and settings for the Harness delegate."""
