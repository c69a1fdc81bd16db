"""What `forecast` returns, and the model that forecasts again from new history."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from holdwater.ensemble.blend import blended
from holdwater.errors import HoldwaterError, listed
from holdwater.findings import Finding
from holdwater.io.reading import ReadOptions
from holdwater.io.writing import check_output, check_table_format, write_table
from holdwater.messages import tell
from holdwater.options.parsing import READ_OPTIONS, parse_options, with_recipe
from holdwater.persistence import model_file
from holdwater.report import forecast_plot
from holdwater.report.forecast import forecast_text
from holdwater.report.text import Printed, plain
from holdwater.runs import running
from holdwater.series.backtest.fitting import Round, forecast_with
from holdwater.series.backtest.result import BacktestResult, draw
from holdwater.series.data.covariates import terms_by_role
from holdwater.series.data.reading import History, read_history
from holdwater.series.fitted import FittedForecast
from holdwater.series.models.lagged import Lagged
from holdwater.series.models.windows import covariate_terms
from holdwater.series.options import Bounds, series_table
from holdwater.series.summary import MOST_DRAWN, ForecastSummary
from holdwater.series.tables import forecast_table
from holdwater.summary import Score

StrPath = str | PathLike[str]
AGAIN_OPTIONS = ("future", "level", "quantiles", "threads", "dask", "out", "plot", *READ_OPTIONS)


class Backtested(Printed):
    """What a result and its model both say of the backtest."""

    summary: ForecastSummary

    def __str__(self) -> str:
        return forecast_text(self.summary)

    @property
    def test_score(self) -> Score | None:
        return self.summary.test_score

    @property
    def baseline_score(self) -> Score | None:
        """Seasonal naive's, on the same values."""
        return self.summary.baseline_score

    @property
    def coverage(self) -> float | None:
        """The share of test values that fell inside their interval."""
        return self.summary.coverage

    @property
    def verdict(self) -> str:
        return self.summary.verdict

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.summary.findings

    @property
    def leaderboard(self) -> pl.DataFrame:
        entries = pl.DataFrame(plain(self.summary.leaderboard), infer_schema_length=None)
        return entries.select("candidate", "layer", "train", "validation", "weight", "seconds")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        described = plain(replace(self.summary, drawn=()))
        del described["drawn"]
        return described | {"verdict": self.verdict}

    def report(self, path: StrPath = "report.html") -> None:
        from holdwater.report.page import write_forecast_report

        write_forecast_report(self.summary, path)


class ForecastModel(Backtested):
    def __init__(self, fitted: FittedForecast) -> None:
        self.fitted, self.summary = fitted, fitted.summary

    def save(self, path: StrPath) -> None:
        model_file.save(self.fitted, path)

    def forecast(self, history: Any, future: Any = None, **options: Any) -> "Forecast":
        """Forecast from the ends of `history`, which may hold new series, without refitting.

        It takes level, quantiles, threads, dask, out, plot and the options for reading a file.
        """
        given, fitted = with_recipe(options, AGAIN_OPTIONS), self.fitted
        bounds, parsed = (
            Bounds(self.summary.level, fitted.quantiles).but(given),
            parse_options(given),
        )
        check_outputs(given, history, future)
        ahead = None if future is None else series_table(future, ReadOptions())
        read = read_history(series_table(history, parsed.read), fitted.layout, ahead)
        seen = read.keys.replace_strict(fitted.keys, range(len(fitted.keys)), default=-1)
        panel = replace(
            read.panel, seasons=self.summary.seasons, seen=seen.cast(pl.Int64).to_numpy()
        )
        members = Round({name: fitted.members[name] for name in fitted.weights})
        with running(parsed) as runner:
            done = forecast_with(members, panel, panel.ends, runner)
        for name, why in done.failed.items():
            raise HoldwaterError(f"The model's {name} failed: {why}.")
        read, forecasts = replace(read, panel=panel), blended(done.forecasts, fitted.weights)
        table = forecast_table(read, forecasts, fitted.spread, bounds.level, bounds.quantiles)
        tell(read.notes)
        return Forecast(self, read, table, None).written(given)

    def _lagged(self) -> Lagged:
        member = self.fitted.members.get(self.summary.lag_candidate or "")
        if not isinstance(member, Lagged):
            raise HoldwaterError(
                "Only 'linear' and 'dense' have coefficients, and this model holds neither. "
                "Pass layers=[['linear']]."
            )
        return member

    @property
    def coefficients(self) -> pl.DataFrame:
        """A weight per lag, the oldest first as in a window, then any covariates and the bias.

        `estimate` is for one step ahead, and `step_2` onwards for the later ones. Series share
        the lags' weights; the other terms are in a series' own units, so each has its own.
        """
        member, layout = self._lagged(), self.fitted.layout
        shared, own = member.in_own_units()
        others = covariate_terms(terms_by_role(layout.covariates), member.lags, layout.horizon)
        keys = [key.replace("\x1f", ", ") for key in self.fitted.keys]
        terms = [f"lag_{lag}" for lag in range(member.lags, 0, -1)] + [
            f"{term} ({key})" if len(keys) > 1 else term
            for key in keys
            for term in [*others, "bias"]
        ]
        steps = ["estimate", *(f"step_{step}" for step in range(2, layout.horizon + 1))]
        weights = np.vstack([shared, own.reshape(-1, layout.horizon)])
        return pl.DataFrame({"term": terms} | dict(zip(steps, weights.T, strict=True)))

    @property
    def loss_curve(self) -> pl.DataFrame:
        """`dense`'s mean squared training error by epoch."""
        dense = [m for m in self.fitted.members.values() if isinstance(m, Lagged) and len(m.losses)]
        if not dense:
            raise HoldwaterError("Only 'dense' has a loss curve. Pass layers=[['dense']].")
        losses = dense[0].loss_curve
        return pl.DataFrame({"epoch": np.arange(len(losses)) + 1, "loss": losses})


class Forecast(Backtested):
    """`table` holds the forecasts. The scores are those of the model's backtest."""

    def __init__(
        self,
        model: ForecastModel,
        history: History,
        table: pl.DataFrame,
        tested: BacktestResult | None,
    ) -> None:
        self.model, self.summary, self.table = model, model.summary, table
        self._history, self._tested = history, tested

    @property
    def backtest(self) -> pl.DataFrame:
        """Each test value beside its forecast. `origin` is the last time that was known."""
        if self._tested is None:
            raise HoldwaterError("This forecast has no backtest: it had test=0 or a saved model.")
        return self._tested.table(self._history)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"table": plain(self.table)}

    def plot(self, path: StrPath | None = None, series: Any = None) -> Any:
        """A matplotlib figure of history, backtest and forecast, saved if there is a `path`.

        `series` is an id or a list of them. By default a few are drawn, the worst first.
        """
        history, drawn = self._history, self.summary.drawn
        if series is not None or self._tested is None:
            chosen = (
                range(min(len(history.panel), MOST_DRAWN)) if series is None else self._find(series)
            )
            drawn = tuple(draw(history, self.table, self._tested, each) for each in chosen)
        return forecast_plot.plot(self.summary, drawn, path)

    def _find(self, series: Any) -> list[int]:
        wanted = series if isinstance(series, list) else [series]
        wanted = [", ".join(map(str, e)) if isinstance(e, tuple) else str(e) for e in wanted]
        numbers = {self._history.name(each): each for each in range(len(self._history.panel))}
        absent = [name for name in wanted if name not in numbers]
        if absent or not 0 < len(wanted) <= 4 * MOST_DRAWN:
            raise HoldwaterError(f"Choose up to {4 * MOST_DRAWN} series from {listed(numbers)}.")
        return [numbers[name] for name in wanted]

    def written(self, given: Mapping[str, Any]) -> "Forecast":
        """After writing the files that the options name."""
        writers: dict[str, Callable[[Any], Any]] = {
            "out": lambda path: write_table(self.table, path),
            "save": self.model.save,
            "plot": self.plot,
            "report": self.report,
        }
        for option, write in writers.items():
            if given.get(option):
                write(given[option])
        return self


def check_outputs(given: Mapping[str, Any], *inputs: Any) -> None:
    for option in ("out", "save", "plot", "report"):
        check_output(given.get(option), *inputs)
        inputs += (given.get(option),)
    check_table_format(given.get("out"))
    forecast_plot.check_format(given.get("plot"))
