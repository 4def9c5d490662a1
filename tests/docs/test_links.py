"""Every link in the Markdown files resolves, and so does every page or heading that the source names."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from markdown_it.token import Token

from tests.support.settings import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])
SOURCE_FOLDERS = ("ranchstack", "components", "policies", "examples", "benchmarks", "tests", ".github")
NAMED_PAGE = re.compile(r"""(?:["'](?P<heading>[A-Z][\w ,]+)["'] in )?(?P<page>docs/[\w-]+\.md)""")


@cache
def tokens(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text())


def headings(page: Path) -> list[str]:
    parsed = tokens(page)
    return [parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open"]


def anchors(page: Path) -> set[str]:
    """Return the anchors that GitHub gives the headings. It numbers those that repeat."""
    slugs = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings(page))
    return {f"{slug}-{repeat}" if repeat else slug for slug, count in slugs.items() for repeat in range(count)}


def links(page: Path) -> list[str]:
    children = (child for token in tokens(page) for child in token.children or [])
    return [child.attrs["href"] for child in children if child.type == "link_open"]


def resolves(page: Path, link: str) -> bool:
    url = urlsplit(link)
    target = page.parent / unquote(url.path) if url.path else page
    return bool(url.scheme) or (target.exists() and (not url.fragment or url.fragment in anchors(target)))


def source_files() -> Iterator[Path]:
    yield from (ROOT / "Makefile", *ROOT.glob("*.yaml"), *ROOT.glob("docs/*.py"))
    for folder in SOURCE_FOLDERS:
        yield from (
            path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".yaml", ".yml", ".sh", ".go")
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page: Path) -> None:
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_links_every_page() -> None:
    pages = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}

    assert pages - set(links(ROOT / "README.md")) == set()


def test_every_page_and_heading_that_the_source_names_exists() -> None:
    named = [(path, match) for path in source_files() for match in NAMED_PAGE.finditer(path.read_text())]
    missing = [
        f"{path.relative_to(ROOT)}: {match[0]}"
        for path, match in named
        if not (ROOT / match["page"]).exists() or match["heading"] not in [None, *headings(ROOT / match["page"])]
    ]

    assert any(match["heading"] for _, match in named)
    assert missing == []
