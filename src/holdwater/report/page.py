"""Each kind of result as one HTML file that needs nothing else."""

from functools import cache
from math import isnan
from os import PathLike
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from holdwater.explain.details import Details
from holdwater.findings import verdict_of
from holdwater.io.writing import atomic_path
from holdwater.messages import printable
from holdwater.report.html.blocks import Page
from holdwater.report.html.compare import compare_page
from holdwater.report.html.fit import audit_page, fit_page
from holdwater.summary import AuditSummary, CompareSummary, Summary

if TYPE_CHECKING:
    from holdwater.series.summary import ForecastSummary

StrPath = str | PathLike[str]
LONGEST_TEXT = 3_000


def write_fit_report(summary: Summary, details: Details, path: StrPath) -> None:
    _write(fit_page(summary, details), path)


def write_audit_report(summary: AuditSummary, path: StrPath) -> None:
    _write(audit_page(summary, verdict_of(summary.findings)), path)


def write_compare_report(summary: CompareSummary, path: StrPath) -> None:
    _write(compare_page(summary), path)


def write_forecast_report(summary: "ForecastSummary", path: StrPath) -> None:
    from holdwater.report.html.series import forecast_page

    _write(forecast_page(summary), path)


def _write(page: Page, path: StrPath) -> None:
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
