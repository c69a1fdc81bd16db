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
            "COL", "Dates, or a numeric clock. False: the rows are consecutive steps.", "detected"
        ),
        "id": Option("COLS", "The columns that name a series.", "detected", repeatable=True),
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
        "future": Option("FILE|COLS", "Covariates known ahead: a table of them, or their columns."),
        "static": Option(
            "COLS", "Covariates that never change within a series.", "detected", repeatable=True
        ),
        "lags": Option("N", "Past values in a window.", "by horizon and season", int),
        "layers": Option("A,B", "The candidates to blend.", "by the data's shape", repeatable=True),
        "metric": Option(
            "NAME",
            "How to score: mase, rmsse, smape, wape, pinball, or a metric for tables.",
            "mase, or rmsse if most series are mostly zero",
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
        "save": Option("FILE", "Save the model here, such as model.hw."),
        "plot": Option("FILE", "Draw history, backtest and forecast: PNG, SVG or PDF."),
    }
)
