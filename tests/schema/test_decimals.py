import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.reading import read_table
from holdwater.schema.schema import infer_schema


def test_an_unclear_mark_follows_the_other_columns_or_is_asked_about(save):
    def first_row(text, **options):
        return infer_schema(read_table(save(text)), **options)[1].frame.row(0)

    assert first_row("a;b;c\n1,234;1.234;0,5\n") == (1.234, 1234, 0.5)
    assert first_row("a;b;c\n1,234;1.234;0.5\n") == (1234, 1.234, 0.5)
    assert first_row('a,b\n"1,234",x\n') == (1234, "x")
    for cell in ("1,234", "1.234"):
        with pytest.raises(HoldwaterError, match="'decimal-comma' or 'decimal-point'"):
            first_row(f"a;b\n{cell};x\n")
    assert first_row("a;b\n1,234;x\n", types={"a": "decimal-comma"}) == (1.234, "x")


def test_later_numbers_show_their_own_style_or_take_the_training_one(later, save):
    assert later(["1,5", "2,25"], ["1,234", "1.234"]) == [1.234, 1234]
    assert later(["1,5", "2,25"], ["1.234", "2.5"]) == [1.234, 2.5]
    assert later(["1,5", "2,25"], read_table(save("x,y\n1.234,a\n"))) == [1.234]
    assert later(["1.5", "2.25"], ["1,234", "2,5"]) == [1.234, 2.5]
    assert later(["0", "1"], ["TRUE", "FALSE"]) == later([0, 1], [True, False]) == [1, 0]


def test_a_later_file_that_fit_would_refuse_is_refused(later, save):
    with pytest.raises(HoldwaterError, match="decimals or thousands"):
        later(["1.5", "2.25"], read_table(save("x;y\n1,234;a\n")))
