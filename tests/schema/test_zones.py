from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from holdwater.io.reading import read_table
from holdwater.schema.schema import infer_schema, local_times, parse_value


def test_zoned_dates_are_instants_with_a_wall_clock():
    written = ["2024-01-01T09:00-05:00", "2024-07-01T09:00-04:00"]
    schema, typed = infer_schema(read_table({"t": written}))
    assert typed.frame["t"].dt.hour().to_list() == [14, 13]
    assert local_times(typed.frame[1:], "t").to_list() == [datetime(2024, 7, 1, 9)]
    assert schema.apply(read_table({"t": written})).frame.equals(typed.frame)


def test_a_named_zone_gives_later_cells_the_same_wall_clock():
    summer = datetime(2024, 7, 1, 9, tzinfo=ZoneInfo("Europe/Paris"))
    schema, typed = infer_schema(read_table({"t": [summer]}))
    assert schema["t"].zone == "Europe/Paris"
    assert local_times(typed.frame, "t")[0] == datetime(2024, 7, 1, 9)
    for cell in ("2024-07-01T07:00Z", "2024-07-01 09:00", summer.astimezone(UTC)):
        assert schema.apply(read_table({"t": cell})).frame.equals(typed.frame)
        assert parse_value(schema["t"], cell) == datetime(2024, 7, 1, 7)
