"""A layer after Rancher that declares nothing but its name and what it needs."""

from ranchstack.program.layer import Layer
from ranchstack.program.layers import LAYERS
from ranchstack.program.registry import Registry


class ProjectsLayer(Layer):
    name = "projects"

    def needs(self, cluster):
        return ["downstream"]

    async def build(self, wiring, part):
        raise NotImplementedError


def add_projects_layer(monkeypatch):
    """Let it be found by name. It has no settings, so it stays out of the list."""
    find = Registry.__getitem__

    def find_also_projects(registry, name):
        return ProjectsLayer() if registry is LAYERS and name == ProjectsLayer.name else find(registry, name)

    monkeypatch.setattr(Registry, "__getitem__", find_also_projects)
