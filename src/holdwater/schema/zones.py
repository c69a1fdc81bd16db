"""Finding a column's time zone from its offsets and abbreviations, and placing its times in it."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from holdwater.errors import HoldwaterError, listed
from holdwater.schema.column import Column

TIME = pl.Datetime("us")
MINUTE = 60_000_000
# Of the zones that fit equally well, the first of these is taken.
_BEST_KNOWN = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Europe/Moscow", "Asia/Kolkata"),
    *("Asia/Shanghai", "Asia/Tokyo", "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
    *("America/Halifax", "America/Anchorage", "America/Sao_Paulo"),
)
_PROBES = [datetime(year, month, 15, tzinfo=UTC) for year in (2024, 2010) for month in (1, 7)]
_ABBREVIATION = r":\d\d(?:[.,]\d+)?(?:\s?(?i:[ap]m))?\s?([A-Z]{3,5})(?: \d{4})?\s*$"


@cache
def zone_names() -> tuple[str, ...]:
    places = {zone for zone in available_timezones() if "/" in zone}
    return (*_BEST_KNOWN, *sorted(places - set(_BEST_KNOWN)))


def is_zone(name: str) -> bool:
    return name == "UTC" or ("/" in name and name in zone_names())


@cache
def abbreviations_of(zone: str) -> dict[str, int]:
    """Each with its minutes east of UTC."""
    moments = [probe.astimezone(ZoneInfo(zone)) for probe in reversed(_PROBES)]
    return {str(moment.tzname()): _minutes(moment) for moment in moments}


def _minutes(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // timedelta(minutes=1)


def find_abbreviations(cells: pl.Series, column: Column) -> dict[str, str]:
    """A zone for each abbreviation in the cells: the column's own, or the one that uses most of
    them, since CST is Chicago's beside CDT, and IST is Dublin's beside GMT."""
    names = set(cells.str.extract(_ABBREVIATION).drop_nulls().unique())
    found = dict.fromkeys(names & {"UTC", "GMT"}, "UTC")
    for name in sorted(names - set(found)):
        zones = [column.zone] if column.zone else []
        if not (zones and name in abbreviations_of(zones[0])):
            zones = [zone for zone in zone_names() if name in abbreviations_of(zone)]
        if zones:
            found[name] = max(zones, key=lambda zone: len(names & set(abbreviations_of(zone))))
    if (unknown := names - set(found)) and (len(names) > 1 or column.zone):
        raise HoldwaterError(
            f"{column.name!r} has times in {listed(sorted(unknown))}, which the time zone "
            "database does not know. Write the offset instead, as in +08:00."
        )
    return found


def fitting_zone(wall: pl.Series, offsets: pl.Series, likely: Iterable[str]) -> tuple[str, int]:
    """The zone whose clock shows the most of these times, and how many it does not show."""
    known = offsets.is_not_null() & wall.is_not_null()
    wall, offsets = wall.filter(known), offsets.filter(known)
    if (offsets == 0).all():
        return "UTC", 0
    utc = _shifted(wall, -offsets)

    @cache
    def misfits(zone: str) -> int:
        return int((_on_clock(utc, zone) != wall).sum())

    for zone in (*likely, *_BEST_KNOWN):
        if not misfits(zone):
            return zone, 0
    # A few rows rule out most zones.
    some = (
        pl.DataFrame({"utc": utc, "offset": offsets}).sort("utc").gather_every(len(utc) // 50 + 1)
    )
    probes = [
        (time.replace(tzinfo=UTC), offset) for time, offset in some.rows() if time.year < 9999
    ]

    def agreement(zone: str) -> tuple[int, bool]:
        clock = ZoneInfo(zone)
        count = sum(_minutes(time.astimezone(clock)) == offset for time, offset in probes)
        return count, zone in _BEST_KNOWN or zone.startswith("Etc/")

    best = min(sorted(zone_names(), key=agreement, reverse=True)[:20], key=misfits)
    return best, misfits(best)


def placed(
    wall: pl.Series, offsets: pl.Series | None, column: Column
) -> tuple[pl.Series, pl.Series | None]:
    """UTC instants, and wall-clock times in the training table's zone if that is not UTC."""
    if column.zone is None and not column.offsets:
        return wall, None
    if offsets is None:
        offsets = pl.Series(dtype=pl.Int64).extend_constant(None, len(wall))
    if column.zone == "UTC":
        return _shifted(wall, -offsets.fill_null(0)), None
    if column.zone:
        utc = _shifted(wall, -offsets).fill_null(_localised(wall, column.zone))
        return utc, _on_clock(utc, column.zone)
    offsets = offsets.fill_null(column.offsets[0])
    utc = _shifted(wall, -offsets)
    # An hour from a known offset is summer time; any other is the same place on another clock.
    near = [known + step for known in column.offsets for step in (-60, 0, 60)]
    return utc, _shifted(utc, offsets.set(~offsets.is_in(near), column.offsets[0]))


def _on_clock(utc: pl.Series, zone: str) -> pl.Series:
    return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)


def _localised(wall: pl.Series, zone: str) -> pl.Series:
    def instants(times: pl.Series) -> pl.Series:
        zoned = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        return zoned.to_physical().cast(TIME)

    # A time that the change to summer time skipped is read on the winter clock.
    return instants(wall).fill_null(instants((wall.to_physical() + 60 * MINUTE).cast(TIME)))


def _shifted(times: pl.Series, minutes: pl.Series) -> pl.Series:
    return (times.to_physical() + minutes * MINUTE).cast(TIME)
