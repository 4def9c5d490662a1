"""A copy of ranchstack with a toy layer and a toy kind of cluster, added by the recipes in CONTRIBUTING.md."""

import shutil
from pathlib import Path

from .settings import ROOT, on_existing_cluster

TOYS = Path(__file__).with_name("toys")
LAYER_SETTINGS = """class ToySettings(Settings):
    description: Annotated[str, ROUTINE]


class EnvironmentSettings(Settings):
    toy: Annotated[ToySettings | None, SECTION] = None
"""
KIND_SETTINGS = """from typing import Literal

from ..effects import KIND, ROUTINE
from .common import CommonClusterSettings


class ToySettings(CommonClusterSettings):
    kind: Annotated[Literal["toy"], KIND]
    region: Annotated[str | None, ROUTINE] = None


ClusterSettings = Annotated[ToySettings | """


def source_with_toys(folder):
    """Return a folder for PYTHONPATH. Each toy gets its folder, a settings entry and one line in a list."""
    package = shutil.copytree(ROOT / "ranchstack", folder / "ranchstack", ignore=shutil.ignore_patterns("__pycache__"))
    layers, settings = package / "program/layers", package / "program/config/settings.py"

    shutil.copytree(TOYS / "layer", layers / "toy")
    _replace(settings, "class EnvironmentSettings(Settings):\n", LAYER_SETTINGS)
    _replace(settings, "    rancher_backup: ", "    toy: Annotated[str | None, ROUTINE] = None\n    rancher_backup: ")
    _replace(layers / "__init__.py", '"gitops",\n', '"gitops",\n"toy",\n')

    shutil.copytree(TOYS / "kind", layers / "cluster/toy")
    _replace(package / "components/cluster/settings.py", "ClusterSettings = Annotated[", KIND_SETTINGS)
    _replace(layers / "cluster/__init__.py", '"existing",\n', '"existing",\n"toy",\n')
    return folder


def toy_settings():
    config = on_existing_cluster(layout="split", backups=None, downstream=None, versions={"toy": "1.0.0"})
    return config | {"cluster": {"kind": "toy"}, "toy": {"description": "First"}}


def _replace(file, old, new):
    text = file.read_text()
    assert text.count(old) == 1, (file, old)
    file.write_text(text.replace(old, new))
