import pytest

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
