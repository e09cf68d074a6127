import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bearing_zoo import InputError, inspect, read_recording

deterministic = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.fixture
def frame(signals):
    return pd.DataFrame({"time": np.arange(len(signals)) / 1000, "x": signals[:, 0], "y": signals[:, 1]})


@pytest.fixture
def write_csv(tmp_path):
    def write_table(text, encoding="utf-8"):
        (tmp_path / "pump.csv").write_bytes(text.encode(encoding))
        return tmp_path / "pump.csv"

    return write_table


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index": True},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "decimal": ","},
        {"sep": " "},
        {"sep": "|"},
        {"decimal": ","},
        {"quoting": 1},
        {"float_format": "%+.6E"},
        {"lineterminator": "\r\n"},
        {"lineterminator": "\r"},
        {"lineterminator": ",\n"},
        {"lineterminator": "\n\n"},
        {"header": False},
        {"header": ["TIME [s]", "X (m/s²)", "Y (m/s²)"]},
        {"columns": ["x", "y", "time"]},
    ],
    ids=str,
)
def test_read_text_accepts_dialect(frame, write_csv, assert_reads, options):
    assert_reads(write_csv(frame.to_csv(**{"index": False, **options})), frame.y, 1000, channel=1)


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("\ufeff", ""),
        ("Pump 3, drive end\n\n", ""),
        ("sep=,\n", ""),
        ("Date,2024-03-01\nSpeed,1797\n,,\n", ",,\n,,\n"),
        ("2024\n", "End of export\n"),
        ("# exported by logger 2.1\n", "# end\n"),
    ],
)
def test_read_text_skips_title_and_footer(frame, write_csv, assert_reads, above, below):
    assert_reads(write_csv(above + frame.to_csv(index=False) + below), frame.y, 1000, channel="Y")


def test_read_text_applies_unit_row(frame, write_csv, assert_reads):
    rows = frame.assign(time=frame.index / 10).to_csv(index=False, header=False)
    assert_reads(write_csv("t,x,y\nms,g,g\n" + rows), frame.x, 10_000, channel="x")


@pytest.mark.parametrize("units", ["second,Volt,Volt", "Seconds,millivolts,Pascal"])
def test_spelled_out_units_are_not_channel_names(frame, write_csv, assert_reads, units):
    rows = frame.to_csv(index=False, header=False)
    assert_reads(write_csv(f"x-axis,1A,2A\n{units}\n{rows}"), frame.y, 1000, channel="2A")


def test_read_text_parses_interval_below_increment_title(frame, write_csv, assert_reads):
    rows = frame[["x", "y"]].to_csv(header=False, lineterminator=",\n")
    assert_reads(
        write_csv("X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-0.06,8e-05\n" + rows),
        frame.y,
        12_500,
        channel="CH2",
    )


@pytest.mark.parametrize("row_count", [100, 1500])
@pytest.mark.parametrize("first_column", ["", "pump", "rms"])
def test_summary_row_is_not_a_sample(frame, write_csv, assert_reads, first_column, row_count):
    rows = frame[:row_count].assign(time=first_column).to_csv(index=False, header=["source", "x", "y"])
    footer = "" if first_column == "rms" else "Total,12.5,3.5\nMean,0.1,0.2\n"
    assert_reads(write_csv(rows + footer), frame.x[:row_count], 500, sample_rate=500, channel="x")


@pytest.mark.parametrize("keys", [("x", "y"), (1, 2)])
@pytest.mark.parametrize("has_time", [True, False])
def test_long_format_is_split_into_channels(frame, write_csv, assert_reads, assert_rejects, keys, has_time):
    wide = frame.set_index("time").set_axis(pd.Index(keys, name="axis"), axis=1)
    long = wide.stack().rename("value").reset_index()
    text = (long if has_time else long.drop(columns="time")).to_csv(index=False)
    assert_reads(write_csv(text), frame.y, 1000, sample_rate=None if has_time else 1000, channel=str(keys[1]))
    assert_rejects(write_csv(text), "has 2 channels")


def test_read_text_accepts_cp1252_header(frame, write_csv, assert_reads):
    text = frame.to_csv(index=False, header=["Zeit", "x [m/s²]", "y [m/s²]"])
    assert_reads(write_csv(text, "cp1252"), frame.y, 1000, channel="y")


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("above", ["", "acceleration\n", 'Pump 3\n""\n', "sep=;\n"])
def test_read_text_accepts_single_column(frame, write_csv, assert_reads, above, decimal):
    text = frame.x.to_csv(index=False, header=False, sep=";", decimal=decimal)
    assert_reads(write_csv(above + text), frame.x, 500, sample_rate=500)


@pytest.mark.parametrize("count", [1, 3])
def test_read_text_transposes_wide_table(signals, tmp_path, assert_reads, count):
    np.savetxt(tmp_path / "rows", signals.T[:count], delimiter=",")
    assert_reads(tmp_path / "rows", signals[:, count - 1], 500, sample_rate=500, channel=count - 1)


def test_read_text_skips_pandas_range_header(signals, write_csv, assert_reads):
    assert_reads(write_csv(pd.DataFrame(signals).to_csv()), signals[:, 2], 500, sample_rate=500, channel=2)


def test_read_text_counts_lines_across_blocks(write_csv, assert_reads, assert_rejects):
    signal = np.random.default_rng(0).normal(size=100_000).round(3)
    lines = [str(value) for value in signal]
    assert_reads(write_csv("\n".join([*lines, "End"])), signal, 500, sample_rate=500)
    lines[90_000] = "overload"
    assert_rejects(write_csv("\n".join(lines)), "line 90001: 'overload' is not a number", sample_rate=500)


@pytest.mark.parametrize("line", [2, 30, 1000])
@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("", "line {}: a value is missing"),
        ("0.5 g", "line {}: '0.5 g' is not a number"),
        ("0\uff0e5", "line {}: '0\uff0e5' is not a number"),
        ("#DIV/0!", "line {}: '#DIV/0!' is not a number"),
        ("(0.5)", r"line {}: .*is an accounting-style negative"),
        ("NaN", "contains NaN"),
        ("-inf", "infinite"),
    ],
)
def test_invalid_cell_affects_only_its_channel(
    frame, write_csv, assert_reads, assert_rejects, line, cell, cause
):
    cells = frame.astype(object)
    cells.loc[line - 2, "x"] = cell
    path = write_csv(cells.to_csv(index=False))
    assert_rejects(path, cause.format(line), channel="x")
    assert_reads(path, frame.y, 1000, channel="y")


def test_read_text_rejects_column_of_accounting_negatives(frame, write_csv, assert_rejects):
    cells = (frame.x - 1).map(lambda value: f"({-value:.4f})" if value < 0 else f"{value:.4f}")
    assert_rejects(
        write_csv(cells.to_csv(index=False)), "accounting-style negative.*minus sign", sample_rate=500
    )


def test_read_text_rejects_missing_value_in_single_column(frame, write_csv, assert_rejects):
    text = frame.x.mask(frame.index == 700).to_csv(index=False)
    assert_rejects(write_csv(text), "line 702: a value is missing", sample_rate=500)


def test_empty_row_is_rejected_unless_time_is_contiguous(frame, write_csv, assert_reads, assert_rejects):
    spaced = frame.reindex([*range(700), -1, *range(700, 1500), -1])
    assert_reads(write_csv(spaced.to_csv(index=False)), frame.x, 1000, channel="x")
    untimed = spaced[["x", "y"]]
    assert_rejects(write_csv(untimed.to_csv(index=False)), "line 702 is empty", sample_rate=500, channel="x")
    assert_reads(
        write_csv(untimed[701:].to_csv(index=False)), frame.x[700:], 500, sample_rate=500, channel="x"
    )


def test_read_text_ignores_header_with_more_words_than_columns(
    frame, write_csv, assert_reads, assert_rejects
):
    path = write_csv("time accel x accel y\n" + frame.to_csv(index=False, header=False, sep=" "))
    assert_rejects(path, "no channel 'x'", channel="x")
    assert_reads(path, frame.x, 1000, channel=0)


def test_read_text_rejects_truncated_last_line(frame, write_csv, assert_rejects):
    assert_rejects(
        write_csv(frame.to_csv(index=False).rpartition(",")[0]), "line 1501 is truncated", channel="y"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("time,x\n", "no numeric signal"),
        ("12,5\n7,25\n31,4\n", "two columns or a number with a decimal comma"),
        ("0,015,-0,52\n-0,31,0,044\n" * 2, "both its columns and its decimals"),
        ("x;y\n980;1\n1,020;2\n990;1\n", "decimal or a thousands separator"),
        ("x;y\n" + "0.5;0.2\n0.1;0.3;0.7\n" + "0.4;0.1\n" * 9, "line 3 has more cells"),
    ],
)
def test_read_text_rejects_empty_or_ambiguous_table(write_csv, assert_rejects, text, cause):
    assert_rejects(write_csv(text), cause, sample_rate=500, channel=0)


def test_read_text_detects_two_integer_columns_from_header(write_csv, assert_reads):
    assert_reads(write_csv("x,y\n12,5\n7,25\n31,4\n"), [5, 25, 4], 500, sample_rate=500, channel="y")


def test_read_text_rejects_utf16_with_remedy(frame, write_csv, assert_rejects):
    assert_rejects(write_csv(frame.to_csv(), "utf-16"), r"Save it as CSV \(UTF-8\)")


@pytest.fixture(scope="module")
def table_path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "table"


@deterministic
@given(
    shape=st.tuples(st.integers(30, 450), st.integers(1, 4)),
    scale=st.sampled_from([0.01, 1, 300]),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    digits=st.sampled_from(["%.4f", "%.6e", "%12.5f"]),
    title=st.sampled_from(["", "Pump 3\n", "Test of 2024-03-01, bearing 6205; load 2.5 kN\n\n"]),
    header=st.booleans(),
    has_time=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_read_text_round_trips_any_dialect(
    table_path, shape, scale, style, digits, title, header, has_time, newline
):
    delimiter, decimal = style
    cells = np.char.mod(digits, scale * np.random.default_rng(shape).normal(size=shape))
    names = list("abcd"[: shape[1]])
    if has_time:
        cells, names = (
            np.column_stack([np.char.mod(digits, np.arange(shape[0]) / 2000), cells]),
            ["t", *names],
        )
    lines = [delimiter.join(row).replace(".", decimal) for row in [names] * header + list(cells)]
    table_path.write_text(title + "\n".join(lines), newline=newline)

    recording = read_recording(table_path, sample_rate=500, channel=shape[1] - 1)

    np.testing.assert_array_equal(recording.signal, cells[:, -1].astype(float).astype(np.float32))
    assert recording.sample_rate == (2000 if has_time else 500)


_TOKENS = [*',;\t \n\n\n"#-', "0", "1", "25", "0.5", "-1,5", "1e999", "nan", "time", "fs", "x", "12:00:01"]


@deterministic
@given(st.lists(st.sampled_from(_TOKENS), max_size=60).map("".join))
def test_read_text_raises_no_unexpected_exception(table_path, text):
    table_path.write_text(text)
    try:
        samples = inspect(table_path)["channels"][0]["samples"]
        signal = read_recording(table_path, sample_rate=500, channel=0).signal
    except InputError as error:
        assert str(error).startswith(f"{table_path}: ")
        assert "corrupt" not in str(error)  # The message for an exception that no reader expected.
    else:
        assert len(signal) == samples
        assert np.isfinite(signal).all()
