"""The views that need Bokeh. Without it, importing any of them says how to install it."""

from importlib.util import find_spec

from ...core.errors import ScenarioError

if find_spec("bokeh") is None:
    raise ScenarioError(
        "pages that move need Bokeh, which is not installed; run: pip install bokeh"
    )
