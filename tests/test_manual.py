"""Every example in the manual runs: a page's blocks in order, in an empty folder.

A ``toml`` block whose first line is ``# name.toml`` is first written to that file.
"""

import re
from pathlib import Path

import pytest

import stickslip
from stickslip.cli.app import COMMANDS, main
from stickslip.experiments import catalogue

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LONG = {
    "bifurcation-tutorial",
    "car",
    "comparing-solvers",
    "convergence",
    "friction-tutorial",
    "sensitivity",
}
"""Tutorials, each of which runs several whole studies."""

BLOCK = re.compile(r"^```(python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)")


def text_of(page):
    return page.read_text(encoding="utf-8")


def example(page):
    return pytest.param(page, id=page.name, marks=pytest.mark.slow if page.stem in LONG else ())


@pytest.mark.parametrize("page", [example(page) for page in PAGES if "```python" in text_of(page)])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = text_of(page), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(lines_above + code, page, "exec"), namespace)
        elif named := re.match(r"# ([\w-]+\.toml)\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")


def leads_somewhere(page, file, anchor):
    target = page.parent / (file or page.name)
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    prose = {page: re.sub("```.*?```|`.*?`", "", text_of(page), flags=re.DOTALL) for page in PAGES}
    links = [(page, *link) for page, text in prose.items() for link in LINK.findall(text)]
    assert links
    assert [link for link in links if not leads_somewhere(*link)] == []


def test_the_readme_lists_every_page():
    table = text_of(ROOT / "README.md").partition("## The manual")[2]
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"]({path})" not in table] == []


def test_the_api_page_lists_every_export():
    page = text_of(ROOT / "docs" / "api.md")
    assert [name for name in stickslip.__all__ if not re.search(rf"`{name}[`(]", page)] == []


def test_the_catalogue_page_lists_every_entry():
    page = text_of(ROOT / "docs" / "catalogue.md")
    assert [name for name in catalogue.entries() if f"`{name}`" not in page] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_commands_page_lists_every_command_and_option(command, capsys):
    page = text_of(ROOT / "docs" / "commands.md")
    assert main([command, "--help"]) == 0
    # An option with two spellings, such as --browser / --no-browser, is listed by its last.
    options = re.findall(r"^  (?:--[\w-]+ / )?(--[\w-]+)", capsys.readouterr().out, re.MULTILINE)
    assert options
    assert [word for word in (command, *options) if not re.search(f"`{word}[` ]", page)] == []
