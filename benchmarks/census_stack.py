"""The census recipe beside scikit-learn's StackingClassifier, each as a whole process.

python benchmarks/census_stack.py adult.csv.gz
"""

import json
import sys
from pathlib import Path

from measuring import HOLDWATER, measure

RECIPE = Path(__file__).parents[1] / "examples" / "census_stack.toml"


def scikit_learn(train_path, test_path):
    import pandas as pd
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.ensemble import RandomForestClassifier, StackingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from xgboost import XGBClassifier

    train, test = (pd.read_csv(path).drop(columns="education") for path in (train_path, test_path))
    y, truth = (frame.pop("income").str.contains(">") for frame in (train, test))
    dummies = OneHotEncoder(min_frequency=100, handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (dummies, make_column_selector(dtype_exclude="number")), remainder=StandardScaler()
    )
    first = {
        "knn": KNeighborsClassifier(50),
        "balanced": RandomForestClassifier(200, class_weight="balanced", random_state=0),
        "forest": RandomForestClassifier(100, random_state=0),
        "fast": XGBClassifier(n_estimators=100, learning_rate=0.1, n_jobs=1),
        "slow": XGBClassifier(n_estimators=100, learning_rate=0.01, n_jobs=1),
    }
    stack = StackingClassifier(list(first.items()), LogisticRegression(), cv=10, n_jobs=-1)
    model = make_pipeline(columns, stack).fit(train, y)
    print(roc_auc_score(truth, model.predict_proba(test)[:, 1]))


def side_by_side(path):
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        table = (path, "--target", "income", "--recipe", RECIPE)
        measure(*HOLDWATER, "split", *table, "--valid", "0", "--out", folder)
        theirs = measure(sys.executable, __file__, f"{folder}/train.csv", f"{folder}/test.csv")
        fit = (*HOLDWATER, "fit", *table, "--no-train-on-all", "--json")
        ours = measure(*fit)
        boosted = Path(folder, "boosted.toml")
        boosted.write_text(
            RECIPE.read_text().replace("\nlogistic", "\n#").replace("# boosted", "b")
        )
        rival = measure(*fit, "--recipe", boosted)
    auc, rival_auc = (json.loads(run.output)["test_score"]["value"] for run in (ours, rival))
    print(f"scikit-learn: {theirs}, AUC {float(theirs.output):.4f}")
    print(f"holdwater: {ours}, AUC {auc:.4f}; {theirs.seconds / ours.seconds:.1f} times as fast")
    print(f"holdwater with XGBoost on top: AUC {rival_auc:.4f}")


if __name__ == "__main__":
    (side_by_side if len(sys.argv) == 2 else scikit_learn)(*sys.argv[1:])
