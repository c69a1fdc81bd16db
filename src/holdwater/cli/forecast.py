from pathlib import Path
from typing import Any

import click

from holdwater.cli import shared
from holdwater.cli.shared import option
from holdwater.errors import HoldwaterError
from holdwater.messages import printable
from holdwater.report.text import aligned, figure

SHOWN_ROWS = 24
FILES = ("out", "save", "plot", "report")


@click.command("forecast")
@click.argument("data")
@shared.target
@option("horizon", "N", "How many steps to forecast.", type=int)
@option("time", "COL", "Dates, or a numeric clock. [default: detected]")
@shared.flag("no-time", "Take the rows as consecutive steps.")
@option("id", "COLS", "The columns that name a series. [default: detected]", multiple=True)
@option("out", "FILE", "Write the forecasts: CSV, Parquet or xlsx, or - for standard output.")
@option("save", "FILE", "Save the model, such as model.hw.")
@option("model", "FILE", "Forecast from new history with a saved model, without refitting.")
@option("plot", "FILE", "Draw history, backtest and forecast: PNG, SVG or PDF.")
@shared.together(shared.report, shared.recipe)
@option("freq", "STEP", "Such as 15min, h, d, business, w or month. [default: inferred]")
@option("season", "N[,N]", "The season's length in steps; 1 for none. [default: inferred]")
@option("fill", "VALUE", "What an absent period means: a number, previous or missing.")
@option("future", "FILE|COLS", "Covariates known ahead: a table of them, or their columns.")
@option("static", "COLS", "Covariates that never change within a series.", multiple=True)
@option("lags", "N", "Past values in a window. [default: by horizon and season]", type=int)
@option("layer", "A,B", "The candidates to blend. [default: by the data's shape]", multiple=True)
@option("metric", "NAME", "mase, rmsse, smape, wape, pinball, mae or rmse. [default: mase]")
@option("level", "P", "Coverage of the intervals. [default: 0.9]", type=float)
@option("quantiles", "P,P", "Further quantiles to write, such as 0.1,0.5,0.9.")
@option("test", "CUT", "A fraction, a date, 'COL>=N', or 0 for none.")
@option("valid", "CUT", "Where validation begins, written like --test.")
@option("folds", "N", "Origins per series in each set. [default: by the data's size]", type=int)
@shared.together(shared.train_on_all, shared.seed, shared.working, shared.typing)
@shared.together(shared.trusted, shared.printing)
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
    from holdwater.results.forecast import AGAIN_OPTIONS, ForecastModel, check_outputs

    if fixed := [key for key in given if key not in AGAIN_OPTIONS]:
        name = fixed[0].replace("layers", "layer").replace("_", "-")
        raise HoldwaterError(f"--{name} belongs to fitting, which --model skips. Leave one out.")
    check_outputs(given, path)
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
