import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.reading import ReadOptions, read_table


def cells(source, **options):
    return read_table(source, ReadOptions(**options)).frame.to_dict(as_series=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n5" pipe,2\n3" pipe,4\n', {"a": ['5" pipe', '3" pipe'], "b": ["2", "4"]}),
        ('a,b\n1,  "x,y"\n2, "z"\n', {"a": ["1", "2"], "b": ["x,y", "z"]}),
        ('a,b\n"x\r\ny ""q""",1\n', {"a": ['x\ny "q"'], "b": ["1"]}),
        ("a,b\n'x',it's\n'y',no\n", {"a": ["'x'", "'y'"], "b": ["it's", "no"]}),
        ("a,b\n1\n2,3\n", {"a": ["1", "2"], "b": [None, "3"]}),
        ('"a","b"\n"x \\""y\\"" z","1"\n', {"a": ['x \\"y\\" z'], "b": ["1"]}),
        ("a,b\n", {"a": [], "b": []}),
        ("y\n1\n\n3\n4\n\n\n", {"y": ["1", None, "3", "4"]}),
        ("y\r\r\n1\r\r\n2\r\r\n3\r\r\n", {"y": ["1", "2", "3"]}),
        ("Sales\n\ny\n1\n2\n", {"y": ["1", "2"]}),
        (",y\n2020-01,1\n2020-02,2\n", {"column 1": ["2020-01", "2020-02"], "y": ["1", "2"]}),
        ("a,,c\nx,y,z\nu,v,w\n", {"a": ["x", "u"], "column 2": ["y", "v"], "c": ["z", "w"]}),
        ("0,1\n5.5,6\n", {"0": ["5.5"], "1": ["6"]}),
        ("a,b\nNA,NA\n1,2\n3,4\n", {"a": ["NA", "1", "3"], "b": ["NA", "2", "4"]}),
        ("a,b\nx,1\ny,2\ntotal,9\n", {"a": ["x", "y", "total"], "b": ["1", "2", "9"]}),
    ],
)
def test_odd_rows_keep_their_cells(save, text, expected):
    assert cells(save(text)) == expected


@pytest.mark.parametrize("separator", ["\t", ",", ";", " "])
def test_row_names_from_r_do_not_shift_the_columns(save, separator):
    text = '"n"|"say"\n"1"|5|"a \\"b\\" c"\n"2"|6|NA\n'.replace("|", separator)
    assert cells(save(text)) == {"n": ["5", "6"], "say": ['a "b" c', "NA"]}
    named = text.replace('"1"', '"Fiat"').replace('"2"', '"Saab"')
    assert list(cells(save(named))) == ["column 1", "n", "say"]


def test_decimal_commas_between_commas_are_not_taken_for_row_names(save):
    with pytest.raises(HoldwaterError, match="has 3 cells but the header has 2"):
        cells(save("id,price\n1,12,5\n2,13,7\n"))
