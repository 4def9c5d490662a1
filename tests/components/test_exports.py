"""Tests the library's public names, which are imported only on first use."""

import re
from pathlib import Path

from ranchstack import components

MANUAL = Path(__file__).parents[2] / "docs" / "library.md"


def test_every_name_imports() -> None:
    assert components.__all__
    for name in components.__all__:
        getattr(components, name)


def test_every_name_is_in_the_manual() -> None:
    mentioned = set(re.findall(r"(?:`await |`|^#+ )(\w+)", MANUAL.read_text(), re.MULTILINE))

    assert set(components.__all__) - mentioned == set()
