"""The leak check of a forecast's covariates, from plain columns."""

from collections.abc import Collection

import numpy as np
import polars as pl

from holdwater.checks.catalog import run_checks
from holdwater.checks.check import CheckResults
from holdwater.checks.columns.leaving_out import left_out
from holdwater.checks.dataset import Dataset
from holdwater.checks.stages import CovariateStage
from holdwater.engine.runner import Runner
from holdwater.scoring.metrics import SCORERS
from holdwater.scoring.objective import Objective
from holdwater.splitting.rule import Rule


def check_covariates(
    frame: pl.DataFrame, target: np.ndarray, series: np.ndarray, named: Collection[str]
) -> tuple[CheckResults, set[str]]:
    """What was found, and the covariates that must not be taken as known ahead.

    `frame` holds those that would be, and `named` those that the user declared so.
    """
    known = np.flatnonzero(~np.isnan(target))
    if not frame.width or not len(known):
        return CheckResults(), set()
    kinds = {each.name: "category" if each.dtype == pl.String else "number" for each in frame}
    y, rule = target[known].astype(float), Rule(len(known))
    dataset = Dataset(frame[known], kinds, y, None, rule, Objective(), SCORERS["rmse"], Runner())
    results = run_checks(CovariateStage(dataset, series[known], named))
    return results, left_out(results.findings)
