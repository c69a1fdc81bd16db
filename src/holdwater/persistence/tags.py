"""The stable name under which each class is stored, and where that class lives today.

A tag never changes and is never reused. To move or rename a class, edit its home here.
"""

from importlib import import_module

from holdwater.stored import Stored

PACKAGE = "holdwater."
HOMES = {
    "api.fitted.Fitted": "tabular.fitted.Fitted",
    "api.forecast_model.FittedForecast": "series.fitted.FittedForecast",
    "checks.drift.Profile": "monitoring.reference.Profile",
    "checks.shared_rows.SeenRows": "checks.split.shared_rows.SeenRows",
    "data.column.Column": "schema.column.Column",
    "data.levels.Labels": "schema.levels.Labels",
    "data.schema.Schema": "schema.schema.Schema",
    "data.task.Target": "schema.target.Target",
    "ensemble.calibration.Calibration": "ensemble.calibration.Calibration",
    "ensemble.spread.Spread": "ensemble.conformal.Conformal",
    "ensemble.stack.Slot": "ensemble.stack.FittedCandidate",
    "ensemble.stack.Stack": "ensemble.stack.Stack",
    "explain.background.Background": "explain.background.Background",
    "explain.details.Breakdown": "explain.details.Breakdown",
    "explain.details.Confusion": "explain.details.Confusion",
    "explain.details.Curve": "explain.details.Curve",
    "explain.details.Details": "explain.details.Details",
    "explain.details.Effect": "explain.details.Effect",
    "explain.details.Errors": "explain.details.Errors",
    "explain.details.Estimate": "explain.details.Estimate",
    "explain.details.Learning": "explain.details.Learning",
    "explain.details.Residuals": "explain.details.Residuals",
    "explain.ranking.Ranking": "explain.ranking.Ranking",
    "features.categories.Levels": "features.categories.Levels",
    "features.encoding.Encoder": "features.encoding.Encoder",
    "features.engineered.Arithmetic": "features.engineered.Arithmetic",
    "features.formula.design.Coding": "formula.model_matrix.Coding",
    "features.formula.design.Design": "formula.model_matrix.ModelMatrix",
    "features.formula.parsing.Formula": "formula.parsing.Formula",
    "features.inputs.Layout": "features.inputs.InputLayout",
    "features.inputs.Vocabulary": "features.inputs.Vocabulary",
    "features.means.Means": "features.means.Means",
    "features.nearby.Nearby": "features.nearby.Nearby",
    "features.numbers.Fill": "features.numbers.Fill",
    "features.numbers.Numbers": "features.numbers.Numbers",
    "features.numbers.Pieces": "features.numbers.Pieces",
    "features.numbers.Scale": "features.numbers.Scale",
    "features.text.Topics": "features.text.Topics",
    "features.training.Goal": "scoring.objective.Objective",
    "features.words.Lexicon": "features.words.Lexicon",
    "findings.Finding": "findings.Finding",
    "learners.baseline.Constant": "learners.baseline.Constant",
    "learners.catboost.Trees": "learners.catboost.CatBoostTrees",
    "learners.estimator.Estimator": "learners.estimator.Estimator",
    "learners.formula.Equation": "learners.formula.Equation",
    "learners.kernel.Kernel": "learners.kernel.Kernel",
    "learners.knn.Neighbours": "learners.knn.Neighbours",
    "learners.learner.Learner": "learners.learner.Learner",
    "learners.lightgbm.Trees": "learners.lightgbm.LightGBMTrees",
    "learners.linear.Linear": "learners.linear.Linear",
    "learners.member.Member": "learners.member.Member",
    "learners.mlp.Network": "learners.mlp.Network",
    "learners.trees.Forest": "learners.trees.arrays.Forest",
    "learners.trees.Tree": "learners.trees.arrays.Tree",
    "learners.xgboost.Trees": "learners.xgboost.XGBoostTrees",
    "scoring.decision.Decision": "scoring.decision.Decision",
    "series.chronos.Pretrained": "series.models.chronos.Chronos",
    "series.covariates.Covariate": "series.data.covariates.Covariate",
    "series.grid.Grid": "series.data.grid.Grid",
    "series.lagged.Lagged": "series.models.linear.Autoregression",
    "series.layout.Layout": "series.data.layout.SeriesLayout",
    "series.network.Shared": "series.models.network.GlobalNetwork",
    "series.simple.Demand": "series.models.naive.IntermittentDemand",
    "series.simple.Naive": "series.models.naive.Naive",
    "series.smoothing.Smoother": "series.models.ets.ExponentialSmoothing",
    "series.spread.Spread": "series.backtest.intervals.ErrorQuantiles",
    "series.summary.Drawn": "series.summary.Drawn",
    "series.summary.ForecastSummary": "series.summary.ForecastSummary",
    "series.summary.StepError": "series.summary.StepError",
    "series.summary.Stretch": "series.summary.Stretch",
    "series.tabular.OnWindows": "series.models.reduction.TabularForecaster",
    "series.windows.Standard": "series.models.windows.Standardiser",
    "summary.Entry": "summary.Entry",
    "summary.Gain": "summary.Gain",
    "summary.Provenance": "summary.Provenance",
    "summary.Regression": "summary.Regression",
    "summary.Score": "summary.Score",
    "summary.SplitSummary": "summary.SplitSummary",
    "summary.Summary": "summary.FitSummary",
    "summary.Term": "summary.Term",
}
TAGS = {home: tag for tag, home in HOMES.items()}


def tag_of(kind: type[Stored]) -> str:
    home = f"{kind.__module__}.{kind.__name__}".removeprefix(PACKAGE)
    return TAGS.get(home, home)


def class_of(tag: str) -> type[Stored]:
    """Imported on first use, so that opening a model loads only the learners that it holds."""
    module, _, name = HOMES.get(tag, tag).rpartition(".")
    kind = None if "__" in module else getattr(import_module(PACKAGE + module), name)
    if not (isinstance(kind, type) and issubclass(kind, Stored)):
        raise ValueError(f"it names a type that a model cannot hold: {tag}")
    return kind
