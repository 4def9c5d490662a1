"""This is the only error that the toolchain raises."""

from ranchstack.sandbox.errors import SandboxError


class ToolchainError(SandboxError):
    """The sandbox's programs could not be installed. The message is meant for the user."""
