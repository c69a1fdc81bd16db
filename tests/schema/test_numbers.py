import pytest


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2 ", "3e2", "+.5"], [1, 2, 300, 0.5]),
        (["1", "?", "NA", "N/A", "-", "#N/A", "", "inf", "nan", "None"], [1] + [None] * 9),
        (["1,5", "1.234,5", "1.234", "-2"], [1.5, 1234.5, 1234, -2]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1\xa0234,5", "12 345", "0,125"], [1234.5, 12345, 0.125]),
        (["1'234.5", "1.234.567,5"], [1234.5, 1234567.5]),
        (["$1,200", "-$5.50", "($3)", "$ 7", "8"], [1200, -5.5, -3, 7, 8]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12%", "0.5 %"], [12, 0.5]),
        (["\u22123", "4-", "\uff11\uff12"], [-3, -4, 12]),
        ([" 36 months", " 60 months"], [36, 60]),
        (["0", "0.5", "10"], [0, 0.5, 10]),
        (["1e20", "2"], [1e20, 2]),
    ],
)
def test_numbers_as_people_write_them(typed, cells, expected, copies):
    column, values, notes = typed(cells * copies)
    assert (column.kind, values, notes) == ("number", expected * copies, ())


def test_strays_among_numbers_are_named(typed):
    column, values, notes = typed([*map(str, range(50)), "about 7", "2 million"])
    assert column.kind == "number"
    assert values[-3:] == [49, None, None]
    assert "2 cells of 'x'" in notes[0] and "'about 7', '2 million'" in notes[0]


def test_a_recurring_word_among_many_numbers_is_a_missing_mark(typed):
    column, values, notes = typed([*map(str, range(50)), *["not measured"] * 20])
    assert (column.kind, values.count(None)) == ("number", 20)
    assert "'not measured'" in notes[0]


@pytest.mark.parametrize(
    ("low", "high"), [("<0.3", ">8"), ("< 0,3", "> 8"), ("≤0.3", "8+"), ("<=0.3", ">=8")]
)
def test_a_bound_is_low_or_high_and_not_missing(typed, low, high):
    measured = [str(at / 4) for at in range(2, 30)]
    column, values, (note,) = typed([low, high] * 40 + measured)
    assert (column.kind, column.censored) == ("number", 80) and "In 80 cells" in note
    assert values[:2] == pytest.approx([0.3, 8], rel=0.002)
    assert values[0] <= 0.3 and values[1] >= 8


def test_bounds_beside_a_few_measurements_are_numbers(typed):
    assert typed(["<0.3"] * 50 + ["0.5", "1.5"])[0].kind == "number"
