from inspect import signature
from pathlib import Path
from typing import Any

import click

from holdwater.cli import shared
from holdwater.errors import HoldwaterError
from holdwater.messages import printable
from holdwater.options.series_reference import FORECASTING
from holdwater.report.text import aligned, figure

SHOWN_ROWS = 24
FILES = ("out", "save", "plot", "report")


@click.command("forecast")
@click.argument("data")
@shared.options(FORECASTING, "target", "horizon", "time", "id", "out", "save")
@shared.option("model", "FILE", "Forecast from new history with a saved model, without refitting.")
@shared.options(FORECASTING, "plot", "report", "recipe", "freq", "season", "fill", "future")
@shared.options(FORECASTING, "holidays", "static", "lags", "layers", "metric", "level", "quantiles")
@shared.options(FORECASTING, "test", "valid", "folds", "train_on_all", "seed")
@shared.options(FORECASTING, "time_limit", "threads", "cache", "dask")
@shared.together(shared.typing, shared.trusted, shared.printing)
def command(
    data: str,
    model: str | None,
    trusted: tuple[str, ...],
    as_json: bool,
    strict: bool,
    **typed: Any,
) -> int:
    """Forecast one series or many, with a backtest."""
    from holdwater.api.forecast import forecast

    given = shared.given(typed)
    if as_json and given.get("out") == "-":
        raise HoldwaterError("Give --json or --out -, not both: each takes standard output.")
    result = _again(model, trusted, data, given) if model else forecast(data, **given)
    lines = [] if model else [str(result), ""]
    if not given.get("out"):
        lines.append(_first_rows(result.table))
    if files := " and ".join(given[key] for key in FILES if given.get(key, "-") != "-"):
        lines.append(f"Saved {printable(files)}.")
    if given.get("out") == "-":
        click.echo("\n".join(lines), err=True)
        return shared.NOT_HOLDING if strict and result.verdict != "holds" else 0
    return shared.finish(result, as_json, strict, "\n".join(lines))


def _again(path: str, trusted: tuple[str, ...], data: str, given: dict[str, Any]) -> Any:
    from holdwater.api.load import load
    from holdwater.results.forecast import ForecastModel, check_forecast_outputs

    if fixed := [key for key in given if key not in signature(ForecastModel.forecast).parameters]:
        name = fixed[0].replace("layers", "layer").replace("_", "-")
        raise HoldwaterError(f"--{name} belongs to fitting, which --model skips. Leave one out.")
    check_forecast_outputs(given, path)
    model = load(path, trusted)
    if not isinstance(model, ForecastModel):
        raise HoldwaterError(f"{Path(path).name} is a table model. Use: holdwater predict")
    return model.forecast(data, **given)


def _first_rows(table: Any) -> str:
    labels = table.columns.index("forecast")
    rows = [
        [
            *map(str, row[:labels]),
            *(figure(value, max(map(abs, row[labels:]))) for value in row[labels:]),
        ]
        for row in table.head(SHOWN_ROWS).iter_rows()
    ]
    more = f"\n  ... and {table.height - len(rows):,} more rows. To keep them all, pass --out FILE."
    return aligned(table.columns, rows) + more * (table.height > len(rows))
