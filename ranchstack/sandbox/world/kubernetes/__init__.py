"""Runs real API servers, and stand-ins for what would run on their nodes."""
