"""One table, saved in every supported form, gives the same predictions from each."""

import gzip
import zipfile
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from tables import QUICK, TREES, table

import holdwater as hw
from holdwater.io.reading import read_batches
from holdwater.tabular import predict


def random_table(seed, rows=120):
    random = np.random.default_rng(seed)
    # Only the last rows show the order of day and month, and the decimal mark.
    days = [datetime(2024, month, day) for month, day in random.integers(1, 13, (rows - 1, 2))]
    frame = pd.DataFrame(
        {
            "amount": [*(random.integers(1001, 9999, rows - 1) / 1000), 2.5],
            "share": random.integers(1, 90, rows) / 100,
            "day": [*days, datetime(2024, 1, 31)],
            "length": pd.to_timedelta(random.integers(60, 80_000, rows), unit="s"),
            "gene": random.choice(["AA", "Aa", "aa"], rows),
            "town": random.choice(["Zürich", "São Paulo", "Besançon"], rows),
        }
    )
    signals = [frame.amount, frame.share, frame.day.dt.month, frame.length.dt.seconds]
    signals += [frame.gene == "Aa", frame.town == "Zürich"]
    return frame.assign(y=sum(each / each.std() for each in signals).round(2))


def as_typed(frame, dates, decimal="."):
    return frame.assign(
        amount=[
            f"{each:.3f}".replace("2.500", "2.5").replace(".", decimal) for each in frame.amount
        ],
        share=[f"{each:.0%}" for each in frame.share],
        day=frame.day.dt.strftime(dates),
        length=[str(timedelta(seconds=each.seconds)) for each in frame.length],
    )


def write_sheet(frame, path):
    shown = {"share": "0%", "day": "d mmm yyyy", "length": "[h]:mm:ss"}
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, frame.columns)
        for at, name in enumerate(frame):
            style = book.add_format({"num_format": shown.get(name, "General")})
            sheet.write_column(1, at, frame[name].tolist(), style)


def every_form(frame, folder):
    us, german = as_typed(frame, "%m/%d/%Y"), as_typed(frame, "%d/%m/%Y", ",")
    texts = {
        "plain.csv": frame.to_csv(index=False).encode(),
        "index.csv": us.to_csv().encode("utf-8-sig"),
        "german.csv": german.to_csv(index=False, sep=";", lineterminator="\r\n").encode("cp1252"),
        "unicode.txt": german.to_csv(index=False, sep="\t").encode("utf-16"),
        "pipes.txt": b"Export of today\n\n" + us.to_csv(index=False, sep="|").encode(),
        "from_r.txt": us.to_csv(sep=" ", index_label=False, quoting=2).encode(),
        "aligned.txt": us.to_string(index=False, col_space=12).encode(),
        "rows.jsonl": us.to_json(orient="records", lines=True).encode(),
        "packed.gz": gzip.compress(us.to_csv(index=False).encode()),
    }
    for name, content in texts.items():
        (folder / name).write_bytes(content)
    with zipfile.ZipFile(folder / "packed.zip", "w") as archive:
        archive.write(folder / "german.csv", "german.csv")
    write_sheet(frame, folder / "sheet.xlsx")
    frame.to_parquet(folder / "native.parquet")
    (folder / "parts").mkdir()
    for start in range(0, len(frame), 50):
        german[start : start + 50].to_parquet(folder / "parts" / f"part-{start}.parquet")
    return {path.name: path for path in sorted(folder.iterdir())} | {
        "pandas": frame,
        "polars": pl.from_pandas(frame),
        "arrow": pa.table(frame),
        "columns": us.to_dict("list"),
        "records": frame.to_dict("records"),
    }


@pytest.mark.parametrize(
    ("seed", "trained_on"), [(0, "pandas"), (1, "sheet.xlsx"), (2, "german.csv")]
)
def test_every_form_predicts_the_same_whole_or_in_batches(tmp_path, monkeypatch, seed, trained_on):
    forms = every_form(random_table(seed), tmp_path)
    model = hw.fit(forms[trained_on], "y", layers=[[TREES, "linear"]], time=False, threads=1)
    expected = model.predict(forms["pandas"])
    assert np.corrcoef(expected, forms["pandas"].y)[0, 1] > 0.8
    for rows in (100_000, 50):
        monkeypatch.setattr(predict, "read_batches", partial(read_batches, rows=rows))
        for name, form in forms.items():
            np.testing.assert_allclose(model.predict(form), expected, rtol=1e-6, err_msg=name)


def test_predict_says_what_it_skipped_and_what_it_took_for_the_same(save, caplog):
    model = hw.fit(table(100).drop("idle"), "y", layers=QUICK, threads=1)
    caplog.clear()
    predicted = model.predict(save("a,b,colour\ntbd,tbd,\n1,2,red\n,,\n1,2,RED\n"))
    assert len(predicted) == 3 and predicted[1] == predicted[2]
    assert "with every cell empty: line 4" in caplog.text
    assert "levels of 'colour' differ from those of training only in case" in caplog.text
