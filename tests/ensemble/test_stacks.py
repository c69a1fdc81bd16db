import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    PredefinedSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import QUICK, TASKS, TREES, dated, grouped, outputs, table

import holdwater as hw
from holdwater.engine.runner import Runner
from holdwater.ensemble import portfolio, search
from holdwater.ensemble.build import StackSpec
from holdwater.ensemble.search import build, layer_wins
from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.scoring.metrics import scorer_for
from holdwater.scoring.objective import Objective
from holdwater.splitting.rule import Rule

NUMBERS = ["a", "b", "idle"]
THREE_LAYERS = [
    ["linear", "knn", TREES],
    {"mid": TREES.but(original=True), "line": "linear"},
    ["linear"],
]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("split", ["random", "group", "time"])
def test_three_layers_under_every_split(task, split):
    frame = {"random": table, "group": grouped, "time": dated}[split](task=task)
    options = {"random": {}, "group": {"group": "who"}, "time": {"time": "day"}}[split]
    model = hw.fit(frame, "y", layers=THREE_LAYERS, test=0.25, **options)
    assert (model.split.kind, model.summary.winner) == (split, "linear_2")
    assert "no-gain" not in [finding.code for finding in model.findings]
    assert model.leaderboard["layer"].to_list() == [3, 2, 2, 1, 1, 1, 1]
    for name in model.leaderboard["candidate"]:
        assert np.isfinite(outputs(model, frame[:5], candidate=name)).all()
    gain = model.summary.stack_gain
    assert gain.low < gain.value < gain.high


def test_upper_layers_train_on_the_rows_that_have_predictions():
    model = hw.fit(
        dated(), "y", time="day", layers=[["linear", "knn", TREES], {"top": "linear"}], test=0
    )
    fed = model.out_of_fold["knn"].count()
    assert 0 < model.out_of_fold["top"].count() < fed < 600
    assert f"trained on the {fed} rows of 600" in " ".join(model.summary.notes)


@pytest.mark.parametrize("layers", [THREE_LAYERS, [["lightgbm", "linear", "knn", "mlp"]]])
def test_later_rows_never_change_an_earlier_out_of_fold_prediction(layers):
    frame = dated().with_columns(shop=pl.int_range(600).mod(25).cast(str) + "s")
    late = frame["day"].cast(str) >= "2020-04-17"
    other = dated(seed=4).with_columns(pl.col("y") * 50, shop=pl.lit("0new"))
    changed = frame.with_columns(
        other[n].zip_with(late, frame[n]) for n in other.columns if n != "day"
    )
    before, after = (
        hw.fit(each, "y", time="day", layers=layers, test=0).out_of_fold
        for each in (frame, changed)
    )
    assert before.filter(~late).drop_nulls().height > 50
    assert before.filter(~late).equals(after.filter(~late))
    assert not before.equals(after)


def test_every_layer_follows_the_fold_column():
    frame = table(240).select(*NUMBERS, "y", part=pl.int_range(240) // 60)
    tree, folds = DecisionTreeRegressor(max_depth=3, random_state=0), PredefinedSplit(frame["part"])
    layers = [{"tree": tree, "knn": KNeighborsRegressor()}, {"top": Ridge()}]
    got = hw.fit(frame, "y", folds="part", layers=layers, test=0).out_of_fold
    x, y = frame[NUMBERS].to_numpy(), frame["y"].to_numpy()
    first = np.column_stack(
        [cross_val_predict(each, x, y, cv=folds) for each in layers[0].values()]
    )
    assert got["fold"].to_list() == frame["part"].to_list()
    assert np.allclose(got["tree", "knn"].to_numpy(), first, rtol=0, atol=1e-12)
    assert np.allclose(
        got["top"], cross_val_predict(Ridge(), first, y, cv=folds), rtol=0, atol=1e-12
    )
    assert not hasattr(tree, "tree_")


def test_a_classifier_equals_cross_val_predict():
    frame, forest = (
        table(200, "multiclass").drop("colour"),
        RandomForestClassifier(9, random_state=1),
    )
    got = hw.fit(frame, "y", layers=[{"f": forest}], test=0).out_of_fold
    folds = PredefinedSplit(got["fold"])
    expected = cross_val_predict(
        forest, frame[NUMBERS].to_numpy(), frame["y"].to_numpy(), cv=folds, method="predict_proba"
    )
    assert np.array_equal(got["f:low", "f:mid", "f:top"].to_numpy(), expected)


def test_the_final_stack_equals_scikit_learns():
    frame, first = table(200).drop("colour"), {"line": Ridge(), "knn": KNeighborsRegressor()}
    model = hw.fit(frame, "y", layers=[first, [LinearRegression()]], test=0)
    folds, x = PredefinedSplit(model.out_of_fold["fold"]), frame[NUMBERS].to_numpy()
    theirs = StackingRegressor(list(first.items()), LinearRegression(), cv=folds).fit(
        x, frame["y"].to_numpy()
    )
    assert np.allclose(model.predict(frame), theirs.predict(x))


def test_a_pipeline_can_ask_for_the_raw_frame():
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), (StandardScaler(), ["a", "b"]))
    pipeline, frame = make_pipeline(columns, LogisticRegression()), table(200, "binary")
    model = hw.fit(frame, "y", layers=[{"own": hw.Learner(pipeline, raw=True)}], test=0)
    expected = pipeline.fit(frame.to_pandas(), frame["y"].to_numpy()).predict_proba(
        frame.to_pandas()
    )
    assert np.allclose(model.predict_proba(frame, candidate="own"), expected)


def plain_training(x, y):
    return Training(Inputs.of(x), y, None, Rule(len(y), y), Objective())


class FoldReader(RegressorMixin, BaseEstimator):
    """Predicts minus its training mean, which tells an upper layer about the fold left out."""

    def fit(self, X, y):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_a_layer_that_only_validates_better_is_not_kept():
    random, scorer = np.random.default_rng(0), scorer_for("rmse", "regression")
    x, y = random.normal(size=(1_120, 2)), random.normal(size=1_120)
    data = plain_training(x[:120], y[:120])
    first = {"mean": hw.Learner(FoldReader()), "line": hw.Learner("linear")}
    layers = (first, {"forest": hw.Learner("forest", n_estimators=10, max_features=1.0)})
    # With a fold per row, the training mean gives each row's own target away.
    built = build(data, data.rule.folds(120, 0), StackSpec(scorer, layers), Runner(2))
    validation = {name: scorer(y[:120], each) for name, each in built.predictions.items()}
    test = {n: scorer(y[120:], built.stack.predict(Inputs.of(x[120:]), n)) for n in validation}
    assert validation["forest"] < 0.5 * validation["line"]
    assert test["forest"] > test["line"]
    assert not layer_wins(data, layers, StackSpec(scorer), Runner(2))


def test_a_layer_that_truly_helps_is_kept():
    x = np.random.default_rng(0).normal(size=(800, 2))
    layers = ({"line": hw.Learner("linear")}, {"trees": TREES})
    design = StackSpec(scorer_for("rmse", "regression"))
    assert layer_wins(plain_training(x, np.tanh(3 * x.sum(axis=1))), layers, design, Runner(2))


def test_weights_reach_the_score_and_zero_is_a_dropped_row():
    frame, held = (table(300, seed=seed).to_pandas() for seed in (0, 1))
    for each in (frame, held):
        each["w"] = np.random.default_rng(2).integers(4, size=300)
    frame.index = pd.Index(np.random.default_rng(3).permutation(300))
    options = {"weight": "w", "test": held, "train_on_all": False, "layers": [["linear", TREES]]}
    model, without = (hw.fit(each, "y", **options) for each in (frame, frame[frame["w"] > 0]))
    assert np.array_equal(model.predict(held), without.predict(held))
    expected = root_mean_squared_error(held["y"], model.predict(held), sample_weight=held["w"])
    assert model.test_score.value == pytest.approx(expected)
    assert model.evaluate(held).score.value == pytest.approx(expected)


class Broken(RegressorMixin, BaseEstimator):
    def __init__(self, how="raise"):
        self.how = how

    def fit(self, X, y):
        if self.how == "raise":
            raise RuntimeError("no luck")
        return self

    def predict(self, X):
        return np.full(len(X), np.nan)


def test_a_failing_learner_is_named_and_the_rest_go_on():
    broken = {"raises": Broken(), "blank": Broken("nan")}
    model = hw.fit(table(), "y", layers=[{**broken, "linear": "linear"}], test=0.2)
    assert model.summary.winner == "linear"
    assert model.summary.skipped["raises"] == "RuntimeError: no luck"
    with pytest.raises(hw.HoldwaterError, match=r"raises: .*no luck\n.*blank: .*NaN"):
        hw.fit(table(), "y", layers=[broken])


def test_a_recipe_says_what_python_does_and_options_override_it(tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        'target = "y"\ntest = 0.5\nfolds = 3\n'
        '[[layers]]\nnear = { learner = "knn", n_neighbors = 5 }\nlinear = {}\n'
        '[[layers]]\ntop = "linear"\n'
    )
    layers = [{"near": hw.Learner("knn", n_neighbors=5), "linear": "linear"}, {"top": "linear"}]
    expected = hw.fit(table(), "y", test=0.25, folds=3, layers=layers)
    assert hw.fit(table(), recipe=recipe, test=0.25).test_score == expected.test_score
    recipe.write_text("fold = 3")
    with pytest.raises(hw.HoldwaterError, match="Did you mean 'folds'"):
        hw.fit(table(), "y", recipe=recipe)


@pytest.mark.parametrize(
    "text",
    ["layers = 3", "layers = [[]]", "layers = [[{}]]", "layers = [[[1]]]", "[[", "seed = 'x'",
     "time = 3", "types = 1", "metric = 2", "weight = [1]", "test = []", "test = nan", "gap = {}",
     "target = []", "out = 3", "positive = {}", "[[layers]]\nknn = { numbers = [] }"],
)  # fmt: skip
def test_a_damaged_recipe_is_a_clear_error(text, tmp_path):
    (tmp_path / "r.toml").write_text(text if "target" in text else f'target = "y"\n{text}')
    with pytest.raises(hw.HoldwaterError):
        hw.fit(table(60), recipe=tmp_path / "r.toml")


@parametrize_with_checks(
    [hw.Classifier(layers=QUICK), hw.Regressor(layers=QUICK)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeats would fall in different folds"
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_estimators_in_pipelines_searches_and_pickles():
    frame = table(200, "binary").to_pandas()
    x, y = frame.drop(columns="y"), frame["y"]
    grid = GridSearchCV(hw.Classifier(), {"layers": [[["baseline"]], [[TREES]]]}, cv=2).fit(x, y)
    assert grid.best_index_ == 1
    assert np.array_equal(pickle.loads(pickle.dumps(grid)).predict(x), grid.predict(x))
    pipeline = make_pipeline(StandardScaler(), hw.Regressor(QUICK))
    assert cross_val_score(pipeline, x[NUMBERS], table(200)["y"].to_numpy(), cv=2).min() > 0.7


@pytest.mark.parametrize("wins", [True, False])
def test_spare_time_tries_further_candidates_and_a_guarded_layer(wins, monkeypatch):
    monkeypatch.setattr(
        portfolio, "core", lambda data: {"trees": TREES, "line": hw.Learner("linear")}
    )
    monkeypatch.setattr(portfolio, "raced", lambda data: {})
    monkeypatch.setattr(portfolio, "further", lambda data: {"again": TREES})
    monkeypatch.setattr(search, "layer_wins", lambda *_: wins)
    frame = table(3_000).with_columns(pl.col("y") + pl.col("a") * pl.col("b") / 3)
    model = hw.fit(frame, "y", time_limit="10m")
    assert ("stacked_linear" in model.leaderboard["candidate"]) == wins
    assert set(model.summary.skipped) == {"again"} | (set() if wins else {"second layer"})
    assert model.test_score.value < 0.62
