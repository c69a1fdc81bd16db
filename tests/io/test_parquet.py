import polars as pl

from holdwater.io.reading import ReadOptions, parquet_parts, read_table


def cells(source, **options):
    return read_table(source, ReadOptions(**options)).frame.to_dict(as_series=False)


def test_a_folder_of_parquet_parts(tmp_path):
    for folder, number, x in (("year=1", 2, [None]), ("year=1", 10, [1.5]), ("year=2", 0, [2])):
        (tmp_path / folder).mkdir(exist_ok=True)
        pl.DataFrame({"x": x}).write_parquet(tmp_path / folder / f"part-[{number}].parquet")
    (tmp_path / "_SUCCESS").touch()
    assert len(parquet_parts(tmp_path)) == 3
    assert cells(tmp_path) == {"x": [None, 1.5, 2.0], "year": ["1", "1", "2"]}
