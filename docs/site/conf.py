"""The site that ``make docs`` builds from the repository's own pages, where they lie."""

import stickslip

project = "stickslip"
release = stickslip.__version__
root_doc = "docs/site/index"
include_patterns = ["*.md", "docs/**", "results/gallery/README.md"]
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_execution_in_temp = True
nb_merge_streams = True

autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
napoleon_use_ivar = True

highlight_language = "text"
html_theme = "furo"
html_title = project
html_show_copyright = False
html_extra_path = ["index.html"]
html_static_path = ["site.css"]
html_css_files = ["site.css"]
