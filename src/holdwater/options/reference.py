"""What each option means, and its default. `help()`, `--help` and the manual all read it here."""

from dataclasses import dataclass
from typing import Any

LOOPBACK = "127.0.0.1"
USUAL_LEVEL = 0.9
USUAL_PORT = 8000
USUAL_SEED = 0
USUAL_VALID = 0.2


@dataclass(frozen=True)
class Option:
    # What stands for the value in `--help`; empty for a switch.
    placeholder: str
    meaning: str
    # The value, or in words how it is chosen. None means that the option is off.
    default: Any = None
    # How the command line reads it, and whether it may be given there more than once.
    type: Any = str
    repeatable: bool = False


READING = {
    "encoding": Option("NAME", "The file's text encoding, such as cp1251.", "detected"),
    "separator": Option("CHAR", "The cell separator: one character, tab or space.", "detected"),
    "header_row": Option(
        "N", "The row with the column names, counted from 1; 0 for none.", "detected", int
    ),
    "sheet": Option("NAME", "A workbook's sheet, by name or by position from 1.", "detected"),
}
TYPING = {
    "types": Option(
        "COL=TYPE",
        "Column types by name: number, category, date or text; or decimal-comma, decimal-point, "
        "day-first, month-first, case-sensitive, case-insensitive, or a zone such as Europe/Paris.",
        "inferred",
        str,
        True,
    ),
    "na": Option("[COL=]MARK", "Further marks for a missing value, such as -999.", repeatable=True),
    "drop": Option("COLS", "Columns to leave out.", repeatable=True),
}
RUNNING = {
    "recipe": Option("FILE", "A TOML file of options. Those given beside it override it."),
    "train_on_all": Option("", "After scoring, let the final model learn from every row.", "on"),
    "time_limit": Option("SPAN", "A limit on the whole run's time, such as 90 (seconds) or 10m."),
    "seed": Option(
        "N", "Without a time limit, a seed gives the same result every time.", USUAL_SEED, int
    ),
    "threads": Option("N", "How many jobs run at once.", "all cores", int),
    "cache": Option("DIR", "A folder that keeps finished jobs, so that a run can resume."),
    "dask": Option("ADDRESS", "A Dask scheduler, or in Python a client, to run the jobs on."),
    "report": Option("FILE", "Write an HTML report here."),
}
LOADING = {
    "trusted": Option(
        "TYPE", "Further types of your own that the model file may hold.", repeatable=True
    ),
}
FITTING = (
    READING
    | TYPING
    | RUNNING
    | {
        "target": Option(
            "COL", "The column to predict or, in Python, an array.", "a formula's left side"
        ),
        "task": Option(
            "KIND", "binary, multiclass or regression.", "from the metric, or else the target"
        ),
        "metric": Option(
            "NAME",
            "How to score: rmse, rmsle, mae, mape, r2, poisson, gamma, tweedie, pinball, auc, "
            "average_precision, logloss, brier, accuracy, balanced_accuracy, f1, mcc or, in "
            "Python, a Metric.",
            "poisson for counts, tweedie for amounts that are mostly zero, pinball with quantiles, "
            "rmse for other numbers, auc for two classes, logloss for more",
        ),
        "time": Option(
            "COL",
            "Score on later rows, by this column, by a year, month and day column, or by "
            "file-order. False: look for no time column.",
            "detected",
        ),
        "group": Option(
            "COL",
            "Score on unseen values of this column, such as new customers. False: look for no "
            "such column, nor for copied rows.",
            "detected",
        ),
        "test": Option(
            "CUT",
            "The rows that give the score: a fraction, the first date held out, 'COL>=N' for a "
            "numeric clock, a second table, or 0 for none.",
            "by the table's size",
        ),
        "valid": Option(
            "CUT",
            "One validation set, written like test. A date or a table with no test means test=0.",
            "folds",
        ),
        "folds": Option(
            "N|COL", "How many validation folds, or a column that assigns them.", "by size"
        ),
        "repeats": Option(
            "N|COL", "How often to repeat the folds, or a column that assigns them again.", "once"
        ),
        "gap": Option(
            "SPAN", "Time left out before scored rows: 7d, 12h, 30min, 2w, or a number of steps."
        ),
        "weight": Option("COL", "A column of row weights. A weight of 0 drops the row."),
        "exposure": Option(
            "COL",
            "A column that the target is proportional to, such as the years that a policy ran. "
            "Each prediction is the total for that row's exposure.",
        ),
        "quantiles": Option(
            "P,P", "Quantiles to predict, such as 0.1, 0.5 and 0.9.", repeatable=True
        ),
        "monotone": Option(
            "COL=SIGN",
            "Columns with which the prediction may only rise (+1) or only fall (-1).",
            repeatable=True,
        ),
        "family": Option(
            "NAME",
            "Fit formulas with a log link: poisson, gamma or negative_binomial.",
            "least squares, a logit for two classes, or the metric's family with exposure",
        ),
        "cluster": Option(
            "COL", "Cluster the formulas' standard errors by this column. The split is not changed."
        ),
        "positive": Option("LABEL", "The positive class.", "1, true or yes, or else the rarer"),
        "threshold": Option(
            "P",
            "The probability from which the positive class is predicted.",
            "tuned for cost or for a metric of labels, or else 0.5",
            float,
        ),
        "cost": Option(
            "MISTAKE=PRICE",
            "What a false_positive and a false_negative cost. It sets the threshold.",
            repeatable=True,
        ),
        "trust": Option("COLS", "Columns to use although a check would not.", repeatable=True),
        "min_count": Option(
            "N",
            "Rows that a category needs for a dummy column of its own.",
            "a thousandth of the rows, from 2 to 20, and at most 64 dummies a column",
            int,
        ),
        "layers": Option(
            "A,B",
            "The candidates of each layer. A layer learns from the predictions of the one before. "
            "auto stands for the automatic portfolio.",
            "the automatic portfolio",
            repeatable=True,
        ),
        "out": Option("FILE", "Save the model here, such as model.hw."),
    }
)
COMPARING = (
    FITTING
    | LOADING
    | {
        "test": Option("CUT", "Rows on which to score the winner afresh, written as for fit.", 0),
        "repeats": Option("N|COL", FITTING["repeats"].meaning, "up to 4, by size"),
        "se": Option(
            "KIND",
            "The formulas' standard errors: classical, hc3 or cluster.",
            "cluster if cluster or group is given, or else classical",
        ),
    }
)
SPLITTING = FITTING | {
    "target": Option("COL", "Give each set the same mix of this column's values."),
    "valid": Option("CUT", "The validation rows, written like test.", USUAL_VALID),
    "out": Option("DIR", "Write train, valid and test files to this folder."),
}
DECIDING = {"threshold": Option("P", FITTING["threshold"].meaning, "the model's", float)}
PREDICTING = (
    READING
    | DECIDING
    | {
        "candidate": Option("NAME", "Predict with this one candidate.", "the whole model"),
        "level": Option(
            "P", "The share of true values that the interval should hold.", USUAL_LEVEL, float
        ),
        "keep": Option("COLS", "Columns to copy to the output, such as an id.", repeatable=True),
        "name": Option(
            "NAME",
            "Give only the kept columns, and a prediction of this name. For two classes scored on "
            "probabilities, as by auc, that is the positive class's probability.",
        ),
        "out": Option("FILE", "CSV, Parquet or xlsx, by extension.", "standard output"),
    }
)
EVALUATING = (
    READING
    | DECIDING
    | {
        "by": Option(
            "COLS",
            "Also score each combination of these columns' values. Numbers and dates with many "
            "values are put in bands.",
            repeatable=True,
        ),
        "cost": Option(
            "MISTAKE=PRICE",
            "What a false_positive and a false_negative cost. The threshold is not changed.",
            "the model's",
            repeatable=True,
        ),
        "metric": Option("NAME", "How to score, as for fit.", "the model's"),
        "report": RUNNING["report"],
        "k": Option("N", "Counts of top rows, or shares such as 0.1.", "a range of shares"),
    }
)
MONITORING = READING | {
    "by": Option(
        "COL", "Also show each period of this date, or each value.", "the model's time column"
    ),
    "report": RUNNING["report"],
}
SERVING = DECIDING | {
    "host": Option(
        "ADDRESS", "Where to listen. Only this machine can reach the default.", LOOPBACK
    ),
    "port": Option("N", "The port; 0 for any free one.", USUAL_PORT, int),
    "level": PREDICTING["level"],
}
