from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copmht.records import StoryError
from producers.dates import AmbiguousDate, to_seconds

MOMENT = datetime(2024, 3, 15, 14, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-15T14:30:00Z",
        "2024-03-15 14:30",
        "2024-03-15 14:30:00 UTC",
        "2024-03-15T20:00+0530",
        "2024/03/15 14:30",
        "2024.03.15 14:30",
        "2024:03:15 14:30:00",
        "20240315143000",
        "20240315T143000Z",
        "Fri, 15 Mar 2024 09:30:00 EST",
        "Fri Mar 15 14:30:00 +0000 2024",
        "March 15, 2024 2:30 PM",
        "15 March 2024 16:30 GMT+2",
        "15-Mar-24 14:30",
        "15/03/2024 14:30",
        "3/15/24 2:30 pm",
        "15.03.2024 14:30",
        MOMENT,
        int(MOMENT),
        f" {MOMENT} ",
    ],
)
def test_usual_spellings(written):
    assert to_seconds(written) == MOMENT


def test_dates_with_dots_and_years_first_are_never_ambiguous():
    days = {to_seconds(written, "mdy") for written in ("01.02.2024", "2024/02/01", "20240201")}
    assert days == {to_seconds("2024-02-01")} == {to_seconds("2024/02/01", "dmy")}


def test_day_and_month_are_not_guessed():
    with pytest.raises(AmbiguousDate, match="--date-order"):
        to_seconds("01/02/2024")
    assert to_seconds("01/02/2024", "dmy") == to_seconds("2024-02-01")
    assert to_seconds("01/02/2024", "mdy") == to_seconds("2024-01-02")


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("yesterday", "not a date"),
        ("2024-02-30", "not a date"),
        ("14:30", "'14:30' lacks"),
        ("15 March 2024 14:30 AM", "not a date"),
        ("15 March 2024 24:30", "not a date"),
        ("March 2024", "lacks"),
        ("15 March 14:30", "lacks"),
        ("15 March 2024 14:30 IST", "time zone"),
        ("03/15/2024", "date order"),
        ("1.71E+09", "not a date"),  # rounded by a spreadsheet, to the nearest four months
        (MOMENT * 1000, "milliseconds"),
        (float("inf"), "range"),
        (True, "not a date"),
        ([2024], "not a date"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(written, cause):
    with pytest.raises(StoryError, match=cause):
        to_seconds(written, "dmy")


@settings(derandomize=True)
@given(st.integers(0, 2**32), st.integers(-48, 56))
def test_standard_forms_keep_the_moment_in_any_zone(seconds, quarters):
    moment = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=15 * quarters)))
    assert to_seconds(moment.isoformat()) == to_seconds(format_datetime(moment)) == seconds


@settings(derandomize=True, max_examples=300)
@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["%B %d, %Y %I:%M:%S.%f %p", "%H:%M:%S.%f %d/%m/%Y", "%I:%M:%S.%f%p %d %b %Y"]),
)
def test_every_time_of_day_is_kept(moment, spelling):
    assert to_seconds(moment.strftime(spelling), "dmy") == moment.timestamp()


@settings(derandomize=True, max_examples=300)
@given(st.text("0123456789-/.:+ TZMarpe,", max_size=30))
def test_any_text_is_a_time_or_a_story_error(written):
    try:
        seconds = to_seconds(written)
    except StoryError:
        return
    assert datetime.fromtimestamp(seconds, UTC)
