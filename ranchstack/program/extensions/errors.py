"""The errors of a project's functions."""

from pulumi import RunError


class InvalidExtension(RunError):
    """A function asked `Extension` for something that it cannot do."""


class ExtensionFailed(RunError):
    """A function raised `__cause__`. The message has the file and the line, in place of a traceback."""
