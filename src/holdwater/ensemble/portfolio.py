"""The built-in candidates, chosen by the table's shape."""

from holdwater.features.training import Training
from holdwater.learners.learner import Learner
from holdwater.learners.member import BENT_LINEAR


def core(data: Training) -> dict[str, Learner]:
    """Run on every table, quickest to a good model first."""
    booster = Learner("lightgbm", most_numbers=300)
    return {
        "lightgbm": booster,
        "linear": BENT_LINEAR,
        "lgl": booster.but(log_link=True),
        "eng": booster.but(
            engineered=True, extra_trees=True, learning_rate=0.1, clock=False, log_link=True
        ),
        "ls": booster.but(linear_start=True, num_leaves=8, learning_rate=0.07),
        "net": Learner("mlp", hidden=(192, 64), weight_decay=0.15, most_numbers=300, sample=60_000),
        "ker": Learner("kernel", most_numbers=300, clock=False),
        "xt": Learner("extra_trees", n_estimators=60, most_numbers=100, sample=30_000),
    }


def raced(data: Training) -> dict[str, Learner]:
    """Tried on two folds, and finished only if they improve the blend."""
    return {}


def further(data: Training, best: Learner) -> dict[str, Learner]:
    return {}


def second_layer(data: Training) -> dict[str, Learner]:
    top = Learner("lightgbm", original=True, num_leaves=8, learning_rate=0.03, linear_start=True)
    return {"stacked_lightgbm": top, "stacked_linear": Learner("linear")}


# For a table that is spread over a cluster, where only LightGBM can train.
SPREADABLE = {
    "lightgbm": Learner("lightgbm", learning_rate=0.1),
    "lightgbm_deep": Learner("lightgbm", learning_rate=0.1, num_leaves=127, colsample_bytree=0.7),
}
