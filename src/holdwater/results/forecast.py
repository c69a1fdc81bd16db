"""What `forecast` returns, and the model that forecasts again from new history."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError, listed
from holdwater.io.outputs import StrPath
from holdwater.io.writing import check_table_format, write_table
from holdwater.messages import tell
from holdwater.options.parsing import whole
from holdwater.options.series_reference import AGAINST_ACTUALS, FORECASTING
from holdwater.options.signatures import TableLike, given_options, takes
from holdwater.persistence import model_file
from holdwater.report import forecast_plot
from holdwater.report.forecast import forecast_text
from holdwater.report.text import plain
from holdwater.results.base import ModelResult
from holdwater.results.forecast_evaluation import ForecastEvaluation
from holdwater.results.outputs import check_outputs
from holdwater.scoring.metrics import Metric
from holdwater.series.ahead import ForecastRun
from holdwater.series.data.covariates import terms_by_role
from holdwater.series.evaluate import evaluate_forecast
from holdwater.series.fitted import FittedForecast
from holdwater.series.models.linear import Autoregression
from holdwater.series.models.windows import covariate_terms
from holdwater.series.rolling import forecast_again
from holdwater.series.run import refit
from holdwater.series.summary import MOST_DRAWN, ForecastSummary

if TYPE_CHECKING:
    from holdwater.report.html.blocks import Page


class Backtested(ModelResult[ForecastSummary]):
    """What a forecast and its model both say of the backtest."""

    _fitted: FittedForecast

    def __str__(self) -> str:
        return forecast_text(self.summary)

    @property
    def coverage(self) -> float | None:
        """The share of test values that fell inside their interval."""
        return self.summary.coverage

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {name: value for name, value in super().to_dict().items() if name != "drawn"}

    @takes(AGAINST_ACTUALS)
    def evaluate(
        self,
        data: TableLike,
        *,
        metric: str | Metric | None = None,
        report: StrPath | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> ForecastEvaluation:
        """Score the forecast against what happened. A model holds the last one that it made.

        `data` has the ids, the time and the target. Rows for other times are passed over.
        """
        given = given_options(locals())
        check_outputs(given, data)
        result = ForecastEvaluation(evaluate_forecast(self._fitted, data, given))
        tell(result.notes, result.findings)
        return result._written(given)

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
        horizon: int | None = None,
        level: float | None = None,
        quantiles: float | Sequence[float] | str | None = None,
        threads: int | None = None,
        dask: Any = None,
        out: StrPath | None = None,
        save: StrPath | None = None,
        plot: StrPath | None = None,
        report: StrPath | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> "Forecast":
        """Forecast from the ends of `history`, which may hold new series, without refitting.

        `level` and `quantiles` are the model's own unless they are given, and `horizon` may be
        shorter. If the history has values that the fit did not see, the score and the verdict
        are of the model's forecasts of those.
        """
        given = given_options(locals())
        check_forecast_outputs(given, history)
        run = forecast_again(self.fitted, history, given)
        tell(run.summary.notes, run.summary.findings)
        return Forecast(run)._written(given)

    @takes(FORECASTING)
    def refit(
        self,
        history: TableLike,
        future: TableLike = None,
        *,
        horizon: int | None = None,
        season: float | Sequence[float] | str | None = None,
        holidays: str | TableLike | None = None,
        metric: str | Metric | None = None,
        level: float | None = None,
        quantiles: float | Sequence[float] | str | None = None,
        test: float | str | date | None = None,
        valid: float | str | date | None = None,
        folds: int | None = None,
        time_limit: float | str | timedelta | None = None,
        train_on_all: bool | None = None,
        seed: int | None = None,
        threads: int | None = None,
        cache: StrPath | None = None,
        dask: Any = None,
        save: StrPath | None = None,
        report: StrPath | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | int | None = None,
    ) -> "ForecastModel":
        """A new model: the same columns, options and candidates on `history`, backtested afresh.

        An option that is not given is as it was for this model, except a date to cut at.
        """
        given = given_options(locals())
        check_forecast_outputs(given, history)
        result = Forecast(refit(self.fitted, history, given))
        tell(result.notes, result.findings)
        return result._written(given).model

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
    """`table` holds the forecasts. The scores are of values that the model had not seen."""

    def __init__(self, run: ForecastRun) -> None:
        super().__init__(run.summary)
        self._fitted, self._model = run.fitted, ForecastModel(run.fitted)
        self._ahead, self._history, self._tested = run.ahead, run.ahead.outlook.history, run.tested

    @property
    def table(self) -> pl.DataFrame:
        """A row per series and step: the ids, the time, forecast, low, high and any quantiles."""
        return self._ahead.table

    @property
    def totals(self) -> pl.DataFrame:
        """A row per total of the hierarchy and step. Its columns are null where they are summed."""
        return self._ahead.totals_table

    @property
    def components(self) -> pl.DataFrame:
        """The rows of `table`, each forecast split into level, season, holidays and covariates."""
        return self._ahead.outlook.components()

    @takes(FORECASTING)
    def cumulative(
        self,
        steps: int | None = None,
        quantiles: float | Sequence[float] | str | None = None,
        *,
        level: float | None = None,
    ) -> pl.DataFrame:
        """A row per series, for the sum of its next `steps`: forecast, low, high and quantiles.

        The 0.95 quantile is the stock that covers a lead time of `steps` 19 times in 20.
        """
        bounds = self._ahead.bounds.but(given_options(locals()))
        steps = whole("steps", steps, 1, self.summary.horizon) or self.summary.horizon
        if self._fitted.sums is None:
            raise HoldwaterError("This model was saved with no errors of sums. Refit it.")
        outlook = self._ahead.outlook
        return outlook.cumulative(self._fitted.sums, steps, bounds.level, bounds.quantiles)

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
        totals = {"totals": plain(self.totals)} if self._ahead.totals else {}
        return super().to_dict() | {"table": plain(self.table)} | totals

    def plot(self, path: StrPath | None = None, series: Any = None) -> Any:
        """A matplotlib figure of history, backtest and forecast, saved if there is a `path`.

        `series` is an id or a list of them. By default a few are drawn, the worst first.
        """
        drawn = self.summary.drawn
        if series is not None:
            chosen = dict.fromkeys(self._find(series), ("", None))
            drawn = self._ahead.drawn(self._tested, chosen, self._fitted.adjusted)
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
        own = {
            "out": lambda path: write_table(self.table, path),
            "save": self.model.save,
            "plot": self.plot,
        }
        return {**own, **super()._writers()}


def check_forecast_outputs(given: Mapping[str, Any], *inputs: Any) -> None:
    check_outputs(given, *inputs)
    check_table_format(given.get("out"))
    forecast_plot.check_format(given.get("plot"))
