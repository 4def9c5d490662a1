"""A toy kind of management cluster."""
