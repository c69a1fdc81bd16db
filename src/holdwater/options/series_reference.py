"""What each option of a forecast means, and its default."""

from holdwater.options.reference import PREDICTING, READING, RUNNING, TYPING, Option

FORECASTING = (
    READING
    | TYPING
    | RUNNING
    | {
        "target": Option("COL", "The column to forecast.", "the only other column of numbers"),
        "horizon": Option("N", "How many steps to forecast.", type=int),
        "time": Option(
            "COLS",
            "Dates or a numeric clock, or parts such as year,month. "
            "False: the rows are consecutive steps.",
            "detected",
        ),
        "id": Option("COLS", "The columns that name a series.", "detected", repeatable=True),
        "hierarchy": Option(
            "COLS",
            "Columns to give totals by, from coarse to fine, as in state,store. Several such lists "
            "cross.",
            repeatable=True,
        ),
        "freq": Option("STEP", "The step, such as 15min, h, d, business, w or month.", "inferred"),
        "season": Option(
            "N[,N]", "The season's length in steps, such as 7 or 52.18; 1 for none.", "inferred"
        ),
        "holidays": Option(
            "CODE|FILE", "Holidays to learn: a country, as in DE or DE-BY, or a table of dates."
        ),
        "fill": Option(
            "VALUE", "What an absent period means: a number, previous or missing.", "missing"
        ),
        "future": Option(
            "FILE|COLS",
            "The plan: a table of the series, steps and covariates ahead. "
            "Or the columns of those covariates.",
        ),
        "static": Option(
            "COLS", "Covariates that never change within a series.", "detected", repeatable=True
        ),
        "lags": Option("N", "Past values in a window.", "by horizon and season", int),
        "layers": Option("A,B", "The candidates to blend.", "by the data's shape", repeatable=True),
        "metric": Option(
            "NAME",
            "How to score: mase, rmsse, smape, wape, pinball, or a metric for tables.",
            "mase, or rmsse with a hierarchy or if most series are mostly zero",
        ),
        "level": PREDICTING["level"],
        "quantiles": Option("P,P", "Further quantiles to give, such as 0.1,0.5,0.9."),
        "test": Option(
            "CUT",
            "Where the backtest's test begins: a fraction, a date, 'COL>=N', or 0 for none.",
            "by the series' length",
        ),
        "valid": Option(
            "CUT", "Where validation begins, written like test.", "by the series' length"
        ),
        "folds": Option("N", "Origins per series in each set.", "by the data's size", int),
        "out": Option("FILE", "Write the forecasts: CSV, Parquet, xlsx, or - for standard output."),
        "totals": Option("FILE", "Write the totals of the hierarchy."),
        "components": Option("FILE", "Write what level, season, holidays and covariates each add."),
        "cumulative": Option(
            "FILE", "Write each series' sum over the next steps, with its bounds."
        ),
        "steps": Option("N", "How many steps a cumulative forecast sums.", "the horizon", int),
        "save": Option("FILE", "Save the model here, such as model.hw."),
        "plot": Option("FILE", "Draw history, backtest and forecast: PNG, SVG or PDF."),
    }
)
AGAINST_ACTUALS = READING | {
    "metric": Option("NAME", "How to score, as for forecast.", "the model's"),
    "report": RUNNING["report"],
}
