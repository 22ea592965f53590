"""The manual's links, paths and commands lead somewhere, and so do the code's references to the manual."""

import re
import shlex
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from docs.reference import command
from radcarve.cli import build_parser
from radcarve.export.text import draft_text

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("radcarve", "radcarve_ops", "radcarve_training", "monai_app", "label_app")
FOLDERS = (*PACKAGES, "benchmarks", "docs", "examples", "scripts", "tests", ".ci")
FILES = sorted(
    path.relative_to(ROOT).as_posix()
    for path in (*ROOT.glob("*"), *(path for folder in FOLDERS for path in (ROOT / folder).rglob("*")))
    if path.is_file() and path.suffix not in (".pyc", ".so", ".safetensors")
)
PAGES = [name for name in FILES if name.endswith(".md")]
MODEL_CARD = "docs/README.md"  # A path within a model's folder.


@cache
def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors(page):
    """The anchor that GitHub gives each heading."""
    found = tokens(page)
    headings = [found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = (page.parent / path).resolve() if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("name", PAGES)
def test_each_relative_link_resolves(name):
    links = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(ROOT / name)]
    assert [link for link in links if link and "://" not in link and not resolves(link, ROOT / name)] == []


def test_a_broken_link_is_found():
    page = ROOT / "README.md"
    assert resolves("docs/method.md#the-method", page)
    assert not resolves("docs/method.md#no-such-heading", page)
    assert not resolves("docs/no-such-page.md", page)


@pytest.mark.parametrize("name", PAGES)
def test_each_source_path_in_a_page_exists(name):
    folders = "|".join(FOLDERS)
    spans = [token.content for token in tokens(ROOT / name) if token.type == "code_inline"]
    paths = [span for span in spans if re.fullmatch(rf"({folders})/[\w./-]*", span) and span != MODEL_CARD]
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("name", PAGES)
def test_each_command_in_a_page_is_accepted_by_the_parser(name):
    text = "".join(token.content for token in tokens(ROOT / name) if token.type == "fence" and token.info == "sh")
    for line in re.findall(r"^(?:\.venv/bin/)?radcarve (.*)", text.replace("\\\n", " "), re.MULTILINE):
        arguments = shlex.split(re.sub(r"\[.*\]", "", line), comments=True)
        assert build_parser().parse_args(arguments).run, line


def test_each_page_that_the_code_names_exists():
    left_out = ("tests/compatibility/v", "tests/test_docs.py")
    sources = [name for name in FILES if name not in PAGES and not name.startswith(left_out)]
    named = {
        (name, page)
        for name in sources
        for page in re.findall(r"(?<![\w/])docs/[\w/-]+\.md(?:#[\w-]+)?", (ROOT / name).read_text("utf-8", "replace"))
    }
    assert len(named) > 10
    assert sorted(each for each in named if each[1] != MODEL_CARD and not resolves(each[1], ROOT / "README.md")) == []


def test_the_command_page_is_current():
    assert command.PAGE.read_text(encoding="utf-8") == command.page(), "run `python docs/reference/command.py`"


def test_the_readme_shows_the_starters_draft_of_the_demo_radiograph(starter, sample):
    shown = next(token.content for token in tokens(ROOT / "README.md") if token.info == "text")
    assert shown.split() == draft_text(starter.report(sample)).split()


def test_the_readmes_figures_are_the_model_cards():
    card = (ROOT / "radcarve/starter" / MODEL_CARD).read_text(encoding="utf-8")
    rows = re.findall(r"^\|.*\d+ of \d+.*", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert rows
    assert [row for row in rows if row not in card] == []
