"""Marks our kubeconfig tokens by their description. Every command loads this, so it imports no provider SDK."""

# Rancher drops a new token's labels, so its description marks it as ours and names the token that it followed.
# It is in users' state and in their Ranchers: never reword it.
_DESCRIPTION, _AFTER = "ranchstack kubeconfig", ", after "


def description_after(predecessor: str) -> str:
    """Return the description of a token that follows the one of this name, if any."""
    return f"{_DESCRIPTION}{_AFTER}{predecessor}" if predecessor else _DESCRIPTION


def is_our_description(description: str) -> bool:
    return description.partition(_AFTER)[0] == _DESCRIPTION


def predecessor_in(description: str) -> str:
    """Return the name of the token that this one replaced, or an empty string."""
    return description.partition(_AFTER)[2] if is_our_description(description) else ""
