from datetime import datetime

import pytest

from bearing_zoo.errors import InputError
from bearing_zoo.io.fleet_manifest import read_fleet_manifest


@pytest.fixture
def read_lines(tmp_path):
    def read(*lines):
        (tmp_path / "fleet.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_fleet_manifest(tmp_path / "fleet.csv")

    return read


def test_rows_are_grouped_case_insensitively_and_sorted(read_lines):
    points = read_lines(
        "File;Asset;Position;Date",
        "r10.wav;pump  2\0;de;2024-03-06",
        "x.wav;Pump 10;DE;2024-03-01",
        "r9.wav;PUMP 2;DE;2024-03-06",
        "r9.wav;PUMP 2;DE;2024-03-06",
        "z.wav;Pump 2;DE;2024-03-05",
    )
    assert [[(row.machine, row.point, row.source.path.name) for row in rows] for rows in points] == [
        [("Pump 2", "DE", "z.wav"), ("Pump 2", "DE", "r9.wav"), ("Pump 2", "DE", "r10.wav")],
        [("Pump 10", "DE", "x.wav")],
    ]


def test_date_and_time_columns_are_joined(read_lines):
    ((row,),) = read_lines("file,machine,date,time", "a.wav,pump,25/03/2024,2:30 PM")
    assert row.time == datetime(2024, 3, 25, 14, 30)


def test_simultaneous_channels_are_separate_points(read_lines):
    points = read_lines("file,machine,point,time,channel", "a.csv,pump,DE,1,x", "a.csv,pump,DE,1,y")
    assert [rows[0].point for rows in points] == ["DE channel x", "DE channel y"]


def test_empty_cells_take_previous_values_and_zero_rpm_is_stopped(read_lines):
    (rows,) = read_lines("file,machine,time,rpm,unit,bearing", "a,m,1,1500,g,6205", "b,m,2,0,,", "c,m,3,,,")
    assert [row.is_stopped for row in rows] == [False, True, False]
    assert (rows[2].source.rpm, rows[2].unit, rows[2].source.orders.outer) == (1500, "g", 3.5848)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["file,machine", "a,m"], "fleet.csv: has no `time` column"),
        (["file,time", "a,1"], "has no `machine` column"),
        (["file,machine,time", "a,m,1", "b,,2"], "line 3 has no machine"),
        (["file,machine,time"], "lists no files"),
    ],
)
def test_incomplete_manifest_is_refused(read_lines, lines, message):
    with pytest.raises(InputError, match=message):
        read_lines(*lines)
