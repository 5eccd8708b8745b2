"""Every example in the manual runs: a page's blocks in order, in an empty folder.

A ``toml`` block whose first line is ``# name.toml`` is first written to that file.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:|#)([^)#\s]+)")


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in text_of(page)], ids=lambda page: page.name
)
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


def test_links_lead_somewhere():
    prose = {page: re.sub("```.*?```|`.*?`", "", text_of(page), flags=re.DOTALL) for page in PAGES}
    links = [(page, link) for page, text in prose.items() for link in LINK.findall(text)]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
