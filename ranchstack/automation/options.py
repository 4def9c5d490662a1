from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What `preview`, `up`, `destroy` and `drift` have in common."""

    layers: Sequence[str] = ()
    """Names such as rancher, gitops or gitops.apps. By default all."""
    with_upstream: bool = False
    """Also what those layers need."""
    with_consumers: bool = False
    """Also what needs them."""
    allow: Collection[str] = ()
    """Consent to harmful changes, by the names that refusals print."""
    timeout_seconds: float = 3600
    """For each layer, over all its attempts."""
    attempts: int = 3
    retry_on: Sequence[str] = ()
    """Regular expressions for errors to retry, besides those known to pass."""
    parallel: int = 4
    """Stacks at once. Each is an engine, a Python program and its providers: about 1 GB."""
    force: bool = False
    """For `preview` and `up`: also run the stacks whose inputs are those of their last successful run."""
