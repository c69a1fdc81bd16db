"""Random tables, saved in random styles, read back equal; damaged ones are refused."""

import csv
import gzip
import io
from datetime import datetime, timedelta
from random import Random

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from holdwater.errors import HoldwaterError
from holdwater.io.reading import read_table
from holdwater.io.writing import write_table
from holdwater.schema.schema import infer_schema

SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
LEVELS = ["Zürich", "São Paulo", "it's", 'a 5" pipe', "a, b; c", "two\nlines", "None", "x|y"]
NUMBER_STYLES = [("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ",")]
DATE_STYLES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]


def random_table(random, rows):
    """Typed values, of which the first row settles the decimal mark and the order of dates."""
    makers = {
        "amount": lambda: random.randrange(-(10**7), 10**8) / 100,
        "town": lambda: random.choice(LEVELS),
        "day": lambda: datetime(1990, 1, 1) + timedelta(random.randrange(15_000)),
        "code": lambda: f"{random.randrange(10_000):05}",
    }
    first = {"amount": 1234.5, "town": "Leeds", "day": datetime(2020, 1, 31), "code": "00001"}
    table = {"count": [float(random.randrange(999)) for _ in range(rows + 1)]}
    for name in random.sample(list(makers), random.randint(1, 4)):
        later = [makers[name]() if random.random() < 0.9 else None for _ in range(rows)]
        table[name] = [first[name], *later]
    return pl.DataFrame(table)


def saved_in_random_style(frame, random):
    thousands, decimal = random.choice(NUMBER_STYLES)
    currency, date_style = random.choice(["{}", "${}", "{} €"]), random.choice(DATE_STYLES)
    missing, padding = random.choice(["", "NA", "?", "#N/A", "-"]), random.choice(["", "", " "])
    marks = str.maketrans({",": thousands, ".": decimal})
    spell = {
        "count": lambda value: f"{value:.0f}",
        "amount": lambda value: currency.format(f"{value:,.2f}".translate(marks)),
        "day": lambda value: value.strftime(date_style),
    }
    rows = [frame.columns] + [
        [padding + (missing if v is None else spell.get(name, str)(v)) for name, v in row.items()]
        for row in frame.iter_rows(named=True)
    ]
    if random.random() < 0.3:
        rows = [[str(at - 1) if at else "", *row] for at, row in enumerate(rows)]
    if random.random() < 0.3:
        rows = [[*row, ""] for row in rows]
    if random.random() < 0.3:
        rows.insert(random.randint(1, len(rows)), [])
    if random.random() < 0.3:
        rows = [["Sales report"] + [""] * random.choice([0, len(rows[0]) - 1]), [], *rows]
    text = io.StringIO()
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(
        text, delimiter=random.choice(",;\t|"), quoting=quoting, lineterminator="\n"
    )
    writer.writerows(rows)
    ended = text.getvalue().replace("\n", random.choice(["\n", "\r\n", "\r"]))
    data = ended.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(data) if random.random() < 0.2 else data


def check_round_trip(seed, rows, path):
    random = Random(seed)
    frame = random_table(random, rows)
    path.write_bytes(saved_in_random_style(frame, random))
    schema, typed = infer_schema(read_table(path))
    assert typed.frame.to_dict(as_series=False) == frame.to_dict(as_series=False)
    path.write_bytes(saved_in_random_style(frame, random))
    assert schema.apply(read_table(path)).frame.equals(frame)


@settings(SEEDED, max_examples=120)
@given(seed=st.integers(0, 2**32), rows=st.sampled_from([3, 20, 150]))
def test_a_table_saved_in_any_style_reads_back_equal(tmp_path, seed, rows):
    check_round_trip(seed, rows, tmp_path / "table.csv")


@settings(SEEDED, max_examples=150)
@given(cells=st.lists(st.text("0123456789.,-/: TZ+$%e(aé\0", max_size=12), min_size=1, max_size=6))
def test_any_cells_get_a_type_that_gives_them_the_same_values_again(cells):
    table = read_table({"x": cells})
    try:
        schema, typed = infer_schema(table)
    except HoldwaterError as error:
        assert "first" in str(error)
    else:
        assert schema.apply(table).frame.equals(typed.frame)


def damaged(data, random):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 3, 10])):
        at = random.randrange(len(data) + 1)
        patch = random.choice([b"", b'"', b",", b"\n", b"\0", b"\xff", random.randbytes(2)])
        data[at : at + random.choice([0, len(patch), len(patch), 9])] = patch
    return bytes(data[: random.randrange(len(data) + 1)] if random.random() < 0.1 else data)


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "xlsx", "parquet"])
def test_a_damaged_file_is_read_or_refused(tmp_path, suffix):
    random, path, refused = Random(0), tmp_path / f"table.{suffix}", 0
    write_table(random_table(random, 120), path)
    whole = path.read_bytes()
    for _ in range(40):
        path.write_bytes(damaged(whole, random))
        try:
            infer_schema(read_table(path))
        except HoldwaterError:
            refused += 1
    assert refused > 0
