from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from holdwater.errors import HoldwaterError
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


ZONES = [
    *("America/Chicago", "Europe/London", "Europe/Dublin", "Europe/Berlin", "Asia/Jerusalem"),
    *(
        "Australia/Sydney",
        "Australia/Adelaide",
        "America/St_Johns",
        "Asia/Kolkata",
        "Asia/Kathmandu",
    ),
]


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("style", ["%Y-%m-%d %H:%M %Z", "%Y-%m-%dT%H:%M%z", "%a %b %d %T %Z %Y"])
def test_the_same_instant_has_the_same_values_in_any_zone(zone, style):
    utc = pd.date_range("2023-01-01", "2024-01-01", freq="7h", tz="UTC")
    local = utc.tz_convert(zone)
    schema, typed = infer_schema(read_table({"t": list(local.strftime(style))}))
    assert typed.frame["t"].to_list() == list(utc.tz_localize(None))
    assert local_times(typed.frame, "t").to_list() == list(local.tz_localize(None))
    for other in (utc, utc.tz_convert("Europe/Athens").astype(str), local.strftime(style)):
        assert schema.apply(read_table({"t": other})).frame.equals(typed.frame)


def test_a_type_names_the_zone_of_times_that_have_none(later):
    cells, options = ["2024-07-01 09:00"], {"types": {"x": "Asia/Shanghai"}}
    for cell in ("2024-07-01 09:00", "2024-07-01T01:00Z", "2024-07-01 09:00 CST"):
        assert later(cells, [cell], **options) == [datetime(2024, 7, 1, 1)]


def test_a_zone_that_training_lacked_is_noted():
    schema, _ = infer_schema(read_table({"t": ["2024-07-01 09:00"]}))
    assert "had none" in schema.apply(read_table({"t": "2024-07-01T09:00Z"})).notes[0]


def test_abbreviations_that_cannot_be_placed_are_refused(typed):
    with pytest.raises(HoldwaterError, match=r"'BRST', 'BRT'.*Write the offset"):
        typed(["2017-01-01 09:00 BRST", "2017-07-01 09:00 BRT"])
