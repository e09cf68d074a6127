import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from bearing_zoo import inspect, read_recording

SAMPLE_INDICES = np.arange(1500)


@pytest.fixture
def signal(signals):
    return signals[:, 0]


@pytest.fixture
def write_table(tmp_path, signal):
    """Return a function that writes `title`, then `columns` and the signal `x` as CSV."""

    def write_file(columns, title="", drop=()):
        text = pd.DataFrame({**columns, "x": signal}).drop(index=list(drop)).to_csv(index=False)
        (tmp_path / "pump.csv").write_text(title + text)
        return tmp_path / "pump.csv"

    return write_file


@pytest.mark.parametrize(
    ("name", "values", "rate"),
    [
        ("time", SAMPLE_INDICES / 48_828, 48_828),
        ("time", (SAMPLE_INDICES / 25_600).round(6), 25_600),
        ("time", (SAMPLE_INDICES / 12_000).round(4), 12_000),
        ("time", (SAMPLE_INDICES / 12_000).astype(np.float32), 12_000),
        ("time", SAMPLE_INDICES / 12_000 - 0.05, 12_000),
        ("Time [s]", SAMPLE_INDICES / 100, 100),
        ("time_ms", SAMPLE_INDICES / 12, 12_000),
        ("t (µs)", SAMPLE_INDICES * 50, 20_000),
        ("timestamp", 1.7e9 + SAMPLE_INDICES / 12_000, 12_000),
        ("timestamp_ns", 1_700_000_000 * 10**9 + SAMPLE_INDICES * 50_000, 20_000),
        ("when", pd.date_range("2024-03-01 23:59:59.5", periods=1500, freq="500us"), 2000),
        ("sample_rate", 25_600, 25_600),
    ],
)
def test_time_or_rate_column_sets_rate_and_is_excluded(write_table, signal, assert_reads, name, values, rate):
    assert_reads(write_table({name: values}), signal, rate, sample_rate=7)


@pytest.mark.parametrize(
    "title",
    [
        "Sample rate: 25.6 kHz",
        "fs [Hz],25600",
        "# sampling_frequency = 25600",
        "SR: 25600 Hz",
        "fs = 25 Hz\nSample rate: 25600",
        "Sample Interval,3.90625e-05",
        "dt [ms] = 0.0390625",
    ],
)
def test_title_line_sets_rate(write_table, signal, assert_reads, title):
    assert_reads(write_table({}, title + "\n"), signal, 25_600)


@pytest.mark.parametrize(
    ("columns", "title", "cause"),
    [
        ({}, "", "states no sample rate"),
        ({}, "Rate: 25 Hz\n", "states no sample rate"),
        ({}, "Sample rate: 25.600\n", "states no sample rate"),
        ({}, "Sr: 88140\n", "states no sample rate"),
        ({}, "fs = 29.95 Hz\n", "29.95 Hz is implausible"),
        ({"fs": 29.95}, "", "29.95 Hz is implausible"),
        ({"time": SAMPLE_INDICES / 1000 / 86_400}, "", "nor a unit for its time"),
        ({"sample": SAMPLE_INDICES}, "", "states no sample rate"),
        ({"packet": SAMPLE_INDICES % 256}, "", "states no sample rate"),
        ({"time": SAMPLE_INDICES / 12}, "", "nor a unit for its time"),
        ({"time": SAMPLE_INDICES // 500}, "", "too coarse"),
        ({"time": SAMPLE_INDICES / 1000}, "fs = 2000\n", "states 2000 Hz, but its time column gives 1000 Hz"),
    ],
)
def test_ambiguous_rate_requires_sample_rate_argument(
    write_table, signal, assert_reads, assert_rejects, columns, title, cause
):
    path = write_table(columns, title)
    assert_rejects(path, f"{cause}.*--sample-rate")
    assert_reads(path, signal, 500, sample_rate=500)


@pytest.mark.parametrize(
    "columns",
    [
        {"time": SAMPLE_INDICES / 1000},
        {"time": (SAMPLE_INDICES / 25_600).round(6)},
        {"index": SAMPLE_INDICES},
    ],
)
@pytest.mark.parametrize("dropped_count", [1, 200])
def test_axis_with_gap_is_rejected(write_table, assert_rejects, columns, dropped_count):
    path = write_table(columns, drop=range(700, 700 + dropped_count))
    assert_rejects(path, "has a gap.*after sample 699", sample_rate=1000)
    assert "has a gap" in inspect(path)["channels"][0]["problem"]


def test_time_column_with_reset_is_rejected(write_table, assert_rejects):
    assert_rejects(write_table({"time": SAMPLE_INDICES % 750 / 1000}), "has a gap.*from 0.749 to 0 ")


def test_time_column_with_drift_is_rejected(write_table, assert_rejects):
    assert_rejects(write_table({"time": np.cumsum(np.linspace(1e-3, 1.3e-3, 1500))}), "unevenly spaced")


@pytest.mark.parametrize("name", ["Frequency [Hz]", "freq", "Hz"])
def test_frequency_column_is_rejected_as_spectrum(write_table, assert_rejects, name):
    assert_rejects(write_table({name: SAMPLE_INDICES * 0.5}), "spectrum", sample_rate=500)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"fs": 24.85}, 20_000),
        ({"fs": 400}, 20_000),
        ({"dt": 0.05}, 20_000),
        ({"sr": 48_828}, 48_828),
        ({"sample_rate": 400}, 400),
        ({"sample_rate": 8000, "fs": 400}, 8000),
        ({"fs": 24.85, "time": SAMPLE_INDICES / 8000}, 8000),
    ],
)
def test_given_rate_overrides_only_possible_shaft_frequency(
    tmp_path, signal, assert_reads, caplog, variables, expected
):
    savemat(tmp_path / "pump.mat", {"x": signal, **variables})
    assert_reads(tmp_path / "pump.mat", signal, expected, sample_rate=20_000)
    assert len(caplog.messages) == (expected != 20_000)


def test_unused_given_rate_is_logged_once_for_each_directory(write_table, caplog):
    path = write_table({"time": SAMPLE_INDICES / 1000})
    for sample_rate in (1000, 2000, 2000):
        read_recording(path, sample_rate)
    (message,) = caplog.messages
    assert "state 1000 Hz are read at that rate, not at the given 2000 Hz" in message


@pytest.mark.parametrize("header", ["t [µs],x", "t,x\nµs,m/s²"])
def test_undecodable_time_unit_is_unknown(tmp_path, signal, assert_reads, assert_rejects, header):
    path = tmp_path / "pump.csv"
    rows = pd.DataFrame({"t": SAMPLE_INDICES * 50, "x": signal}).to_csv(index=False, header=False)
    path.write_text(f"{header}\n{rows}", encoding="cp1252")
    assert_rejects(path, "unit of column .* is unknown.*UTF-8")
    assert "UTF-8" in inspect(path)["channels"][0]["missing_rate_reason"]
    assert_reads(path, signal, 20_000, sample_rate=20_000, channel="x")


@pytest.mark.parametrize(("ticks_per_second", "rate"), [(10**6, 25_600), (1000, 500)])
def test_timestamp_columns_are_merged(tmp_path, signals, assert_reads, ticks_per_second, rate):
    seconds, fraction = np.divmod(9 * 3600 + 59 * 60 + 59.98 + SAMPLE_INDICES / rate + 1e-9, 1)
    clock = [seconds // 3600, seconds // 60 % 60, seconds % 60, np.floor(fraction * ticks_per_second)]
    np.savetxt(tmp_path / "pump.csv", np.column_stack([*clock, signals]), "%g", ",")
    assert_reads(tmp_path / "pump.csv", signals[:, 0], rate, channel=0)
