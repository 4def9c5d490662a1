"""Builds the manifest that a cluster applies as it starts."""

from pulumi import Input, Output

# The engine keeps the outputs of a resource whose inputs only became secret. With this line the text changes when an
# object moves into the secret part, so the plain copy among the outputs is replaced.
_SEPARATOR = "---\n# What follows is secret.\n"


def with_secret_part(manifest: str | None, secret: Input[str] | None) -> Input[str] | None:
    """Return both parts as one text. The whole text is secret if there is a secret part."""
    if secret is None:
        return manifest
    return Output.secret(Output.concat(f"{manifest}\n" if manifest else "", _SEPARATOR, secret))
