"""Defines the sandbox's base error."""


class SandboxError(Exception):
    """The sandbox cannot do what was asked. The message is meant for the user."""
