"""Sphinx's settings for `make docs`."""

project = "Holdwater"
extensions = ["myst_parser"]
myst_heading_anchors = 3
# With the build's --fail-on-warning, a link to a page or a heading that is not there stops it.
nitpicky = True
html_theme = "furo"
html_title = "Holdwater"
html_show_copyright = False
