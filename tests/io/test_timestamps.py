from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bearing_zoo.errors import InputError
from bearing_zoo.io.timestamps import parse_timestamps


def parse_column(*cells):
    return list(parse_timestamps(dict(enumerate(cells, 2))).values())


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-05 14:30",
        "2024-03-05T14:30:00",
        "2024/3/5 14:30",
        "2024.03.05.14.30.00",
        "2024-03-05_14-30-00",
        "20240305_1430",
        "20240305143000",
        "5 March 2024 14:30",
        "Mar 5, 2024 2:30 pm",
        "05-Mar-24 14:30",
        "Tue 5th March 2024, 14:30",
    ],
)
def test_parse_timestamps_reads_unambiguous_forms(text):
    assert parse_column(text) == [datetime(2024, 3, 5, 14, 30)]


@pytest.mark.parametrize(
    "text", ["2024-03-05T14:30Z", "2024-03-05 16:30+02:00", "2024-03-05 16:30 UTC+2", "1709649000"]
)
def test_parse_timestamps_applies_utc_offset(text):
    assert parse_column(text) == [datetime(2024, 3, 5, 14, 30, tzinfo=UTC)]


def test_parse_timestamps_keeps_plain_numbers():
    assert parse_column("0", "12", "1500,5") == [0, 12, 1500.5]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(st.datetimes(datetime(2020, 1, 1), datetime(2029, 1, 1)), max_size=4),
    st.sampled_from(
        ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%H:%M %d-%m-%Y", "%m/%d/%y %H:%M"]
    ),
)
def test_parse_timestamps_infers_day_order_from_column(times, date_format):
    expected = [time.replace(second=0, microsecond=0) for time in [*times, datetime(2024, 3, 25)]]
    assert parse_column(*(time.strftime(date_format) for time in expected)) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["05/03/2024", "06/03/2024"], "line 2: the day and month of '05/03/2024' are ambiguous"),
        (["2024-03-25", "5.3.2024"], "line 3: the day and month"),
        (["25/03/2024", "03/26/2024", "05/03/2024"], "line 4: the day and month"),
        (["24-03-05", "24-03-19"], "day and year"),
        (["14:30"], "not a complete, valid date"),
        (["March 2024"], "not a complete, valid date"),
        (["2024-13-05"], "not a complete, valid date"),
        (["2024-13-05 14:30"], "not a complete, valid date"),
        (["2024-03-05 14:30 CST"], "not a complete, valid date"),
        (["yesterday"], "line 2: the time 'yesterday'"),
        (["2024-03-05 14:30Z", "2024-03-06 14:30"], "in one form"),
        (["2024-03-05", "17"], "in one form"),
    ],
)
def test_parse_timestamps_refuses_ambiguous_or_invalid_cells(cells, message):
    with pytest.raises(InputError, match=message):
        parse_column(*cells)
