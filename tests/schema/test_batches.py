import polars as pl
import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.reading import read_batches, read_table
from holdwater.schema.batches import with_evidence
from holdwater.schema.remarks import Remarks
from holdwater.schema.schema import infer_schema


@pytest.fixture
def both_ways(tmp_path):
    """A later file's values and notes, typed in batches and whole."""

    def apply(training, cells):
        schema, path = infer_schema(read_table({"x": training}))[0], tmp_path / "later.tsv"
        pl.DataFrame({"x": cells, "n": 1}).write_csv(path, separator="\t")
        parts = list(map(schema.apply, with_evidence(read_batches(path, rows=500), schema)))
        batched = pl.concat(part.frame for part in parts)
        remarks = sum((part.remarks for part in parts), Remarks())
        whole = schema.apply(read_table(path))
        return (batched.rows(), remarks.notes), (whole.frame.rows(), whole.notes)

    return apply


@pytest.mark.parametrize(
    ("training", "usual", "telling"),
    [
        (["01/31/2024"], "01/02/2024", ["13/02/2024"]),
        (["2024-01-31"], "01/02/2024", ["02/13/2024"]),
        (["2024-01-31"], "45323", ["2024-02-01"]),
        (["2024-01-31T09:00Z"], "2024-07-01 09:00 IST", ["2024-01-01 09:00 GMT"]),
        (["1.5"], "1,234", ["2,5"]),
        (["1,5"], "1.234", ["2.5"]),
        (["1.5"], "yes", ["3"]),
        (["1.5"], "7", ["n.d."] * 1000),
        (["1.5"], "$7", ["€7"] * 600),
        (["1.5"], "<7", ["8"]),
        (["30%", "40%"], "0.5", ["35"] * 3000),
    ],
)
def test_a_file_is_read_one_way_whatever_its_batches(both_ways, training, usual, telling):
    batched, whole = both_ways(training, [usual] * 1001 + telling + [usual] * 300)
    assert batched == whole


def test_batches_that_contradict_each_other_are_refused(both_ways):
    with pytest.raises(HoldwaterError, match="Write them all one way"):
        both_ways(["01/31/2024"], ["01/13/2024"] * 500 + ["13/01/2024"] * 500)
