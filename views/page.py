"""Self-contained HTML pages, from the templates beside this file."""

from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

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


def page(template: str, title: str, subtitle: str = "", **values: Any) -> Page:
    """The page of a template. All text in `values` stays text."""
    return Page(_templates().get_template(template).render(values, title=title, subtitle=subtitle))


def data_address(content: bytes, kind: str) -> str:
    """An address that holds the file itself."""
    return f"data:{kind};base64,{b64encode(content).decode()}"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # An import map lets the scripts of a single file import each other by name.
    templates.globals["scripts"] = {
        script.name.removesuffix(".js"): data_address(script.read_bytes(), "text/javascript")
        for script in files(__package__).joinpath("browser/scripts").iterdir()
    }
    return templates
