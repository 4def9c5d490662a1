"""The options that several commands share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The options that `preview`, `up`, `destroy` and `drift` have in common."""

    layers: Sequence[str] = ()
    """The layers to run, such as rancher, gitops or downstream.east. By default all of them run."""
    with_upstream: bool = False
    """Whether to also run the layers that those depend on."""
    with_consumers: bool = False
    """Whether to also run the layers that depend on those."""
    allow: Collection[str] = ()
    """Consent to harmful changes, by the names that refusals print."""
    timeout_seconds: float = 3600
    """The timeout of each layer, over all its attempts. In a rollout, each turn has its own."""
    attempts: int = 3
    """How many times a layer may run, if it fails with transient errors."""
    retry_on: Sequence[str] = ()
    """Regular expressions for errors to retry, besides those known to be transient."""
    parallel: int = 4
    """How many stacks run at once. Each is an engine, a Python program and its providers: about 1 GB."""
    force: bool = False
    """Whether `preview` and `up` also run the stacks whose inputs are those of their last successful run."""
    wave: int | None = None
    """The last wave of a rollout that `up` runs. By default it runs them all."""
