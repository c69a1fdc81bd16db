"""A page as one HTML file that needs nothing else."""

from functools import cache
from math import isnan

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from holdwater.io.outputs import StrPath, atomic_path
from holdwater.messages import printable
from holdwater.report.html.blocks import Page

LONGEST_TEXT = 3_000


def write_page(page: Page, path: StrPath) -> None:
    text = _template().render(page=page)
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _shown(value: object) -> str:
    """A user's text, cut to a length that a page can carry, with no control characters."""
    text = str(value)
    return printable(text[:LONGEST_TEXT]) + "…" * (len(text) > LONGEST_TEXT)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("holdwater.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = _shown
    environment.tests["known"] = lambda value: value is not None and not isnan(value)
    return environment.get_template("page.html")
