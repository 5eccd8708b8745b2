"""Self-contained HTML pages."""

from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from pathlib import Path

from ..storage.files import PathLike
from .style import write_files


@dataclass(frozen=True)
class Page:
    """An HTML page that needs no network. Jupyter shows it in place."""

    html: str = field(repr=False)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the page to a file."""
        write_files({Path(path): self.html.encode()}, force=overwrite)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 860px; border: 0"
        content = escape(self.html)
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{content}"></iframe>'


def page(title: str, subtitle: str, body: str, head: str = "") -> Page:
    """A page in the common style. The titles are plain text; `body` and `head` are HTML."""
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return Page(
        f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape(title)} - stickslip</title>
<style>{style}</style>
{head}
</head>
<body>
<header><h1>{escape(title)}</h1><p>{escape(subtitle)}</p></header>
{body}
</body>
</html>
"""
    )
