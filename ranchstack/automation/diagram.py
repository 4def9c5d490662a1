"""An environment's layers as a diagram, and as waves that can run in parallel."""

from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from ranchstack.program.config.environment import Environment
from ranchstack.program.stacks import StackId, stacks_of, upstream_of


@dataclass(frozen=True)
class LayerGraph:
    environment: str
    needs: dict[str, list[str]]
    """The layers that each layer depends on, by names such as rancher or gitops.apps."""

    @classmethod
    def of(cls, environment: Environment) -> "LayerGraph":
        """Return the graph, which is the same in either layout: layers in a single stack wait for each other too."""
        settings = environment.settings.model_copy(update={"layout": "split"})
        stacks = stacks_of(environment.name, settings)
        return cls(environment.name, {_name(one): list(map(_name, upstream_of(one, settings))) for one in stacks})

    @property
    def waves(self) -> list[list[str]]:
        order, waves = TopologicalSorter(self.needs), []
        order.prepare()
        while ready := order.get_ready():
            waves.append([layer for layer in self.needs if layer in ready])
            order.done(*ready)
        return waves

    def to_json(self) -> dict[str, Any]:
        return {"environment": self.environment, "waves": self.waves, "needs": self.needs}

    def to_mermaid(self) -> str:
        node = {layer: f"n{number}" for number, layer in enumerate(self.needs)}
        boxes = [f'  {node[layer]}["{layer}"]' for layer in self.needs]
        arrows = [f"  {node[needed]} --> {node[layer]}" for layer, needs in self.needs.items() for needed in needs]
        return "\n".join(["flowchart LR", *boxes, *arrows])


def _name(stack: StackId) -> str:
    return str(stack).partition(".")[2]
