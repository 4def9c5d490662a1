"""Recognises a cluster whose key was changed. That deletes it and creates an empty one, which few people intend."""

from collections.abc import Collection
from dataclasses import replace

from ranchstack.components.effects import Effect

from ..layers import LAYERS
from ..outputs import Outputs
from .change import Change
from .comparison import Comparison
from .snapshot import Snapshot


def as_rename(
    removal: Change, comparison: Comparison, applied: Snapshot, outputs: Outputs, named_after_it: Collection[str]
) -> Change:
    """Return the removal of a cluster, which needs consent in any environment if a new one has its settings.

    Routine settings do not count, nor do those that the record lacks, nor those `named_after_it` by a placeholder.
    In doubt, asking costs less than the cluster.
    """
    old, layer = removal.part, LAYERS[removal.part.layer]
    own = {old.layer: applied.get(old.layer)}

    def counts(change: Change) -> bool:
        follows_the_name = any(f"{setting}.".startswith(f"{change.setting}.") for setting in named_after_it)
        return change.effect is not Effect.ROUTINE and not follows_the_name

    for new in layer.record.successors(old, comparison.settings, outputs):
        if not any(map(counts, replace(comparison, part=new).changes(own))):
            words = (
                f"{removal.words}, and {new.cluster}, which has the same settings, starts empty. "
                f"To change only the name that Rancher shows, keep the key {old.cluster} and set displayName"
            )
            return replace(removal, words=words, consent=layer.main_resources(old.cluster)[0], is_rename=True)
    return removal
