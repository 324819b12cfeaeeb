"""Dates as people and programs write them, without guessing."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal

from copmht.records import StoryError

DateOrder = Literal["dmy", "mdy"]

_LAST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
_YEAR_LAST = re.compile(r"(?<![\d/:.+-])(\d\d?)([/-])(\d\d?)\2\d\d(\d\d)?(?!\d)")
_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(\d{6})?")  # 20240301, 20240301143000
_CAMERA = re.compile(r"^(\d{4}):(\d\d):")  # EXIF's 2024:03:01 14:30:00
_CLOCK = re.compile(r"(?<![\d:.+-])([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?![\d:.,])")
_DOTTED = re.compile(r"(?<![\d.])\d\d?\.\d\d?\.\d\d")
_ZONE_HOURS = {"UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_ZONE_HOURS |= {"PST": -8, "PDT": -7, "CET": 1, "CEST": 2}


class AmbiguousDate(StoryError):
    """Day and month could be either way round."""


def to_seconds(value: object, order: DateOrder | None = None) -> float:
    """Unix seconds from ISO 8601, RFC 2822, a number or a usual spelling; UTC unless it says.

    >>> to_seconds("1970-01-02 01:00+01:00"), to_seconds("02/01/1970", "dmy")
    (86400.0, 86400.0)
    """
    if isinstance(value, bool) or not isinstance(value, str | int | float) or len(str(value)) > 80:
        raise StoryError("is not a date")
    written = str(value).strip()
    try:
        seconds = _seconds(written, order) if isinstance(value, str) else float(value)
    except StoryError as error:
        raise type(error)(f"{written!r} {error}") from None
    except (ValueError, ArithmeticError):
        raise StoryError(f"{written!r} is not a date; write it like 2024-03-01T14:30Z") from None
    if not -_LAST / 10 < seconds < _LAST:
        raise StoryError(
            f"{written!r} is out of range; a number must be Unix seconds, not milliseconds"
        )
    return seconds


def shown_order(written: str) -> DateOrder | None:
    """The order that a date such as 25/12/2024 proves."""
    if not (match := _YEAR_LAST.search(written)):
        return None
    return "dmy" if int(match[1]) > 12 else "mdy" if int(match[3]) > 12 else None


def _seconds(written: str, order: DateOrder | None) -> float:
    if compact := _COMPACT.fullmatch(written):
        written = "T".join(compact.groups("00"))
    elif _NUMBER.fullmatch(written):
        return float(written)
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        rounded, since = _round_down(written)
        moment = _spelled(rounded, order) + since
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _round_down(written: str) -> tuple[str, timedelta]:
    """An earlier time that many stories share, and how much earlier: dateutil is slow.

    The hour becomes 0, 12 or 13, whichever AM and PM do the same to.

    >>> _round_down("1 May 2024 2:30 PM")
    ('1 May 2024 0:00 PM', datetime.timedelta(seconds=9000))
    """
    if not (clock := _CLOCK.search(written)):
        return written, timedelta()
    hour, minute, second = int(clock[1]), int(clock[2]), float(clock[3] or 0)
    start = 0 if hour < 12 else min(hour, 13)
    rounded = f"{written[: clock.start()]}{start}:00{written[clock.end() :]}"
    return rounded, timedelta(seconds=3600 * (hour - start) + 60 * minute + second)


@lru_cache(maxsize=2**15)  # decades of days, in any order
def _spelled(written: str, order: DateOrder | None) -> datetime:
    from dateutil.parser import parse

    day_first = bool(_DOTTED.search(written))
    if match := _YEAR_LAST.search(written):
        shown = shown_order(written)
        if order and shown and shown != order:
            raise StoryError(f"is not in the date order {order}")
        if not (order or shown) and int(match[1]) != int(match[3]):
            raise AmbiguousDate("could be day/month or month/day; pass --date-order dmy or mdy")
        day_first = (order or shown) == "dmy"
    # dateutil reads GMT+2 the POSIX way, as two hours behind; people mean ahead.
    plain = re.sub(r"\b(?:GMT|UTC)(?=[+-]\d)", "", written)
    plain = _CAMERA.sub(r"\1-\2-", plain)
    # It also fills missing parts from `default`, so a whole date is the same under any two.
    first, second = (
        parse(plain, default=default, dayfirst=day_first, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if first != second:
        raise StoryError("lacks its day, month or year")
    return first


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if offset is None and name is not None:
        if name not in _ZONE_HOURS:
            raise StoryError(f"has the unclear time zone {name!r}; write an offset such as +01:00")
        offset = 3600 * _ZONE_HOURS[name]
    return timezone(timedelta(seconds=offset or 0))
