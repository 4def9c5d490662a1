"""Whether a resource that leaves the state is deleted or only forgotten."""

from .resource_types import PROVIDER_PREFIX, STACK, STACK_REFERENCE

REMOVALS = ("delete", "forget")
# The engine only forgets these when they are retained, and yet they are gone: keys and passwords exist in the state
# alone, and Rancher deletes a token with its cluster or user.
_NEVER_KEPT = ("random:", "tls:", "rancher2:index/token:", "rancher2:index/customUserToken:")
_BOOKKEEPING = (STACK, STACK_REFERENCE, "pulumi:providers:pulumi")


def is_bookkeeping(type_: str, name: str) -> bool:
    """Return whether the engine keeps this resource for itself, as it does a default provider."""
    return type_ in _BOOKKEEPING or (type_.startswith(PROVIDER_PREFIX) and name.partition("_")[0] == "default")


def removal(type_: str, *, retained: bool) -> str:
    """Return the operation that a plan shows for it."""
    return "forget" if retained and not type_.startswith(_NEVER_KEPT) else "delete"
