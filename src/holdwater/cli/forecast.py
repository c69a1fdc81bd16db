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
# Tables that in Python are attributes of the result.
TABLES = ("totals", "components", "cumulative")


@click.command("forecast")
@click.argument("data")
@shared.options(FORECASTING, "target", "horizon", "time", "id", "hierarchy", "out", "save")
@shared.option("model", "FILE", "Forecast from new history with a saved model, without refitting.")
@shared.options(FORECASTING, *TABLES, "steps")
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
    from holdwater.io.writing import write_table

    given = shared.given(typed)
    if as_json and given.get("out") == "-":
        raise HoldwaterError("Give --json or --out -, not both: each takes standard output.")
    steps, tables = given.pop("steps", None), {n: given.pop(n) for n in TABLES if n in given}
    if "hierarchy" in given:
        given["hierarchy"] = [[nest] for nest in given["hierarchy"]]
    _check_tables(tables, steps, given, data, model)
    result = _again(model, trusted, data, given) if model else forecast(data, **given)
    for name, path in tables.items():
        write_table(
            result.cumulative(steps) if name == "cumulative" else getattr(result, name), path
        )
    lines, written = [str(result), ""], [given.get("out"), *tables.values()]
    written += [given.get(key) for key in ("save", "plot", "report")]
    if not given.get("out"):
        lines.append(_first_rows(result.table))
    if files := [path for path in written if path not in (None, "-")]:
        named = " and ".join(filter(None, [", ".join(files[:-1]), files[-1]]))
        lines.append(f"Saved {printable(named)}.")
    if given.get("out") == "-":
        click.echo("\n".join(lines), err=True)
        return shared.NOT_HOLDING if strict and result.verdict != "holds" else 0
    return shared.finish(result, as_json, strict, "\n".join(lines))


def _check_tables(
    tables: dict[str, str], steps: int | None, given: dict[str, Any], data: str, model: str | None
) -> None:
    """Before any work is done."""
    from holdwater.io.outputs import check_output
    from holdwater.io.writing import check_table_format
    from holdwater.options.parsing import whole

    if steps is not None and "cumulative" not in tables:
        raise HoldwaterError("--steps is the length of the sums that --cumulative FILE writes.")
    whole("steps", steps, 1, given.get("horizon") or 2**62)
    if "totals" in tables and not (model or given.keys() & {"hierarchy", "recipe"}):
        raise HoldwaterError("--totals needs --hierarchy, which says what to add up.")
    others = ("future", "holidays", "recipe", "out", "save", "plot", "report")
    taken = [data, model, *(given.get(option) for option in others)]
    for name, path in tables.items():
        if path == "-":
            raise HoldwaterError(f"Give --{name} a file: only --out writes to standard output.")
        check_output(path, *taken)
        check_table_format(path)
        taken.append(path)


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
