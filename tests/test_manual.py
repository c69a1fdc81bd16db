"""The manual's blocks and the examples run as written, and its links lead somewhere."""

import re
import runpy
import sys
from pathlib import Path

import manual
import numpy as np
import polars as pl
import pytest
import reference
from tables import dated

import holdwater as hw

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
NUMBER = r"\d[\d,]*(?:\.\d+)?"
OUTCOME = re.compile(r"It holds water|It is doubtful|It leaks|^Error:|^Usage:", re.MULTILINE)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_example(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def printed_by(text):
    """The words of each piece of output that a page shows."""
    pieces = (block["shown"] or block["session"] for block in manual.BLOCK.finditer(text))
    return [re.findall(rf"{NUMBER}|\w+", piece) for piece in pieces if piece]


@pytest.mark.parametrize("page", manual.pages(), ids=lambda page: page.name)
def test_a_page_runs_and_shows_what_it_prints(page):
    """The last digits differ between processors, and with them close places in a leaderboard."""
    text = page.read_text(encoding="utf-8")
    again = manual.rerun(page)
    stale = f"Run: python tools/manual.py {page.relative_to(ROOT)}"
    assert OUTCOME.findall(again) == OUTCOME.findall(text), stale
    for shown, printed in zip(printed_by(text), printed_by(again), strict=True):
        lost = sum(not any(alike(word, other) for other in printed) for word in shown)
        new = sum(not any(alike(word, other) for other in shown) for word in printed)
        assert max(lost, new) <= 2 + 0.1 * len(shown), stale


def alike(word, other):
    if not (re.fullmatch(NUMBER, word) and re.fullmatch(NUMBER, other)):
        return word == other
    first, second = (float(each.replace(",", "")) for each in (word, other))
    return first == pytest.approx(second, rel=0.1, abs=0.02)


def test_the_reference_is_that_of_the_code():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run: python tools/reference.py"


def test_links_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 20
    assert [link for link in links if not link.exists()] == []


def test_auction_prices(monkeypatch):
    dated().select(
        "a", "b", saledate="day", SalePrice=(pl.col("y") / 4 + 9).exp(), YearMade=pl.lit(1000)
    ).with_row_index("SalesID").write_csv("sales.csv")
    model = run_example(monkeypatch, "auction_prices.py", "sales.csv")["model"]
    forest = model.leaderboard.filter(candidate="forest")
    assert forest["train"][0] < forest["validation"][0]
    assert pl.read_csv("submission.csv").columns == ["SalesID", "SalePrice"]


def test_rent_formulas(monkeypatch):
    random = np.random.default_rng(0)
    flats = pl.DataFrame(
        random.random((300, 5)), ["bedrooms", "bathrooms", "size_sqft", "min_to_subway", "floor"]
    ).with_columns(borough=random.choice(["north", "south"], 300))
    rent = pl.col("size_sqft") + (pl.col("borough") == "north") + random.normal(0, 0.3, 300)
    flats.with_columns(rent=rent).write_csv("flats.csv")
    assert run_example(monkeypatch, "rent_formulas.py", "flats.csv")["result"].tied == [1]


def test_census_recipe():
    people = dated(300, "binary").drop("day").rename({"idle": "education"})
    model = hw.fit(people, "y", recipe=ROOT / "examples" / "census_stack.toml", folds=3)
    assert (model.summary.winner, model.leaderboard.height) == ("logistic", 7)
    assert model.test_score.value > 0.85
