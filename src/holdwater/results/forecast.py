"""What `forecast` returns, and the model that forecasts again from new history."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, listed
from holdwater.io.writing import check_table_format, write_table
from holdwater.messages import tell
from holdwater.options.series_reference import FORECASTING
from holdwater.options.signatures import StrPath, TableLike, given_options, takes
from holdwater.persistence import model_file
from holdwater.report import forecast_plot
from holdwater.report.forecast import forecast_text
from holdwater.report.text import plain
from holdwater.results.base import ModelResult
from holdwater.results.outputs import check_outputs
from holdwater.series.backtest.result import draw
from holdwater.series.data.covariates import terms_by_role
from holdwater.series.fitted import FittedForecast
from holdwater.series.models.linear import Autoregression
from holdwater.series.models.windows import covariate_terms
from holdwater.series.run import ForecastRun, forecast_again
from holdwater.series.summary import MOST_DRAWN, ForecastSummary

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Page


class Backtested(ModelResult[ForecastSummary]):
    """What a forecast and its model both say of the backtest."""

    def __str__(self) -> str:
        return forecast_text(self.summary)

    @property
    def coverage(self) -> float | None:
        """The share of test values that fell inside their interval."""
        return self.summary.coverage

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {name: value for name, value in super().to_dict().items() if name != "drawn"}

    def _page(self) -> "Page":
        from holdwater.report.html.series import forecast_page

        return forecast_page(self.summary)


class ForecastModel(Backtested):
    """The fitted model of a forecast. It is a Forecast's `model`, or comes from `load`."""

    def __init__(self, fitted: FittedForecast) -> None:
        super().__init__(fitted.summary)
        self._fitted = fitted

    @property
    def fitted(self) -> FittedForecast:
        """Everything that the model's file holds. Its parts may change between releases."""
        return self._fitted

    def save(self, path: StrPath) -> None:
        """Write the model to one file, which `load` opens in this and every later release."""
        model_file.save(self.fitted, path)

    @takes(FORECASTING)
    def forecast(
        self,
        history: TableLike,
        future: TableLike = None,
        *,
        level: float | None = None,
        quantiles: float | Sequence[float] | str | None = None,
        threads: int | None = None,
        dask: Any = None,
        out: StrPath | None = None,
        plot: StrPath | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> "Forecast":
        """Forecast from the ends of `history`, which may hold new series, without refitting.

        `level` and `quantiles` are the model's own unless they are given.
        """
        given = given_options(locals())
        check_forecast_outputs(given, history)
        run = forecast_again(self.fitted, history, given)
        tell(run.history.notes)
        return Forecast(run)._written(given)

    def _lagged(self) -> Autoregression:
        member = self.fitted.members.get(self.summary.lag_candidate or "")
        if not isinstance(member, Autoregression):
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
        dense = [
            m
            for m in self.fitted.members.values()
            if isinstance(m, Autoregression) and len(m.losses)
        ]
        if not dense:
            raise HoldwaterError("Only 'dense' has a loss curve. Pass layers=[['dense']].")
        losses = dense[0].loss_curve
        return pl.DataFrame({"epoch": np.arange(len(losses)) + 1, "loss": losses})


class Forecast(Backtested):
    """`table` holds the forecasts. The scores are those of the model's backtest."""

    def __init__(self, run: ForecastRun) -> None:
        super().__init__(run.fitted.summary)
        self._model, self._table = ForecastModel(run.fitted), run.table
        self._history, self._tested = run.history, run.tested

    @property
    def table(self) -> pl.DataFrame:
        """A row per series and step: the ids, the time, forecast, low, high and any quantiles."""
        return self._table

    @property
    def model(self) -> ForecastModel:
        """The model, to save or to forecast again from newer history."""
        return self._model

    @property
    def backtest(self) -> pl.DataFrame:
        """Each test value beside its forecast. `origin` is the last time that was known."""
        if self._tested is None:
            raise HoldwaterError("This forecast has no backtest: it had test=0 or a saved model.")
        return self._tested.table(self._history)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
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

    def _writers(self) -> dict[str, Callable[[Any], Any]]:
        own = {"out": partial(write_table, self.table), "save": self.model.save, "plot": self.plot}
        return {**own, **super()._writers()}  # type: ignore[dict-item]


def check_forecast_outputs(given: Mapping[str, Any], *inputs: Any) -> None:
    check_outputs(given, *inputs)
    check_table_format(given.get("out"))
    forecast_plot.check_format(given.get("plot"))
