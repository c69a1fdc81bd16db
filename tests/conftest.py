import pytest

from holdwater.io.reading import Table, read_table
from holdwater.schema.schema import infer_schema


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def typed():
    """The column, values and notes that inference gives for a list of cells."""

    def infer(cells, name="x", **options):
        schema, result = infer_schema(read_table({name: cells}), **options)
        return schema[name], result.frame[name].to_list(), result.notes

    return infer


@pytest.fixture
def later():
    """The values of later cells under the type inferred from training cells."""

    def apply(training, cells, **options):
        schema, _ = infer_schema(read_table({"x": training}), **options)
        table = cells if isinstance(cells, Table) else read_table({"x": cells})
        return schema.apply(table).frame["x"].to_list()

    return apply
