import numpy as np
import pytest
from scipy.io import wavfile

from bearing_zoo import InputError
from bearing_zoo.datasets.user_data import read_user_dataset
from bearing_zoo.io import read_labeled_recordings, read_manifest
from bearing_zoo.io.reading import RecordingSource
from bearing_zoo.signal.fault_orders import BEARINGS

MANIFEST = """\
file,label,rate,channel,group,rpm
inner/a.wav,inner race,12000,1,pump 1,1797.5
b.wav,healthy,,,,
"""


def write_manifest(data_directory, text):
    (data_directory / "manifest.csv").write_text(text, encoding="utf-8")
    return data_directory / "manifest.csv"


def test_read_labeled_recordings_rejects_unlabeled_data(data_directory):
    with pytest.raises(InputError, match="subdirectory"):
        read_labeled_recordings(data_directory / "inner")
    with pytest.raises(InputError, match="`label` column"):
        read_labeled_recordings(write_manifest(data_directory, "file\ninner/a.wav\n"))


def test_manifest_overrides_file_rate_and_arguments(float32_signals, data_directory):
    wavfile.write(data_directory / "inner/a.wav", 8000, float32_signals)
    (item,), failures = read_labeled_recordings(
        write_manifest(data_directory, MANIFEST), sample_rate=500, channel=0
    )
    assert (item.label, item.group, item.rpm) == ("inner race", "pump 1", 1797.5)
    assert item.recording.sample_rate == 12_000
    np.testing.assert_array_equal(item.recording.signal, float32_signals[:, 1])
    assert list(failures) == [f"{data_directory / 'b.wav'}: no such file. Check the path."]


@pytest.mark.parametrize(
    "text",
    [
        MANIFEST,
        "\ufeff" + MANIFEST.replace("\n", "\r\n"),
        "Pump recordings, March\n\n" + MANIFEST + ",,,,,\n\n",
        MANIFEST.replace(",", ";").replace("1797.5", "1797,5"),
        MANIFEST.replace(",", "\t"),
        MANIFEST.replace(",", " , "),
        MANIFEST.replace("file,label,rate", '"File name",CLASS,Sample rate (Hz)'),
        MANIFEST.replace("/", "\\"),
        MANIFEST.replace("12000,1,", "12 kHz,1.0,"),
        MANIFEST.replace("\n", ",notes\n"),
        MANIFEST.replace("label", "fault_type").replace("group,rpm", "group_id,Speed"),
        MANIFEST.replace(",,,,", ",NaN,-,#N/A,n/a"),
        MANIFEST + "Total,2,,,,\n",
        MANIFEST + ",Total:,12000,,,1797.5\n",
    ],
)
def test_read_manifest_accepts_dialect(tmp_path, text):
    assert read_manifest(write_manifest(tmp_path, text)) == [
        RecordingSource(tmp_path / "inner/a.wav", "inner race", 12_000, "1", "pump 1", 1797.5),
        RecordingSource(tmp_path / "b.wav", "healthy"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.wav,healthy\n", "no `file` column"),
        ("file,label\n", "lists no files"),
        ("file,path\na,b\n", "more than one file column"),
        ("file,label\n,inner\n", "line 2: the `file` cell is empty"),
        ("file,label\na,inner,race\n", "line 2 has more cells"),
        ('file,label\na,"inner\n', "quotes"),
        ("file,label\na,Inner\nb,inner\n", "differ only in case"),
        ("file;rate\na;12.000\n", "line 2: the rate '12.000' is ambiguous"),
        ("file,rpm\na,0\n", "line 2: the rpm '0'"),
        ("file,rate\na,#DIV/0!\n", "line 2: the rate '#DIV/0!'"),
        ("file,speed_hz\na,25\n", "'speed_hz' is not supported.*`rpm`"),
        ("file,BPFO\na,3.58\n", "'BPFO' is not supported.*`orders`"),
        ("file,bearing\na,B1\n", "line 2: There is no bearing 'B1'.*`group`"),
        ("file,orders\na,high\n", "line 2: the orders 'high' are not four numbers"),
        ("file,orders\na,5.4 (3.6) 4.7 0.4\n", "are not four numbers"),
        ("file,orders\na,162 107 141 12\n", "line 2: .*not Hz"),
    ],
)
def test_read_manifest_rejects_invalid_contents(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"manifest.csv: .*{cause}"):
        read_manifest(write_manifest(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "file,bearing\na,6205-2RS\n",
        "file,Bearing type\na,6205.0\n",
        'file,orders\na,"5.4152,3.5848,4.7135,0.3983"\n',
        'file,orders\na,"(5.4152, 3.5848, 4.7135, 0.3983)"\n',
        "file;orders\na;5,4152 3,5848 4,7135 0,3983\n",
        "file,bearing,orders\na,NU205,5.4152;3.5848;4.7135;0.3983\n",
        "file,cage,ball,outer,inner\na,0.3983,4.7135,3.5848,5.4152\n",
    ],
)
def test_read_manifest_parses_fault_orders(tmp_path, text):
    assert read_manifest(write_manifest(tmp_path, text)) == [
        RecordingSource(tmp_path / "a", orders=BEARINGS["6205"])
    ]


def test_read_labeled_recordings_returns_orders_for_each_row(data_directory):
    text = "file,label,bearing\ninner/a.wav,inner,6203\nhealthy/run2.wav,healthy,\n"
    recordings, _ = read_labeled_recordings(write_manifest(data_directory, text))
    assert [item.orders for item in recordings] == [BEARINGS["6203"], None]


def test_read_manifest_logs_unused_columns(tmp_path, caplog):
    (source,) = read_manifest(write_manifest(tmp_path, "file,speed,rpm,Operator,\na,low,900,A,\n"))
    assert source.rpm == 900
    assert caplog.messages == [f"{tmp_path / 'manifest.csv'}: unused columns: 'speed', 'Operator'."]


def test_read_manifest_keeps_file_named_like_summary_row(tmp_path):
    (tmp_path / "max").touch()
    sources = read_manifest(write_manifest(tmp_path, "label,file\nmin,a.wav\ninner,max\nTotal,2\n"))
    assert [source.path.name for source in sources] == ["a.wav", "max"]


def test_manifest_groups_ignore_case(data_directory):
    text = "file,label,group\ninner/a.wav,inner,Pump 1\nhealthy/run2.wav,healthy,pump 1\n"
    assert [item.group for item in read_user_dataset(write_manifest(data_directory, text)).recordings] == [
        "Pump 1",
        "Pump 1",
    ]


@pytest.mark.parametrize("empty_cell", ["", "NaN", "-"])
def test_partly_filled_group_column_is_rejected_only_for_labeled_data(data_directory, empty_cell):
    path = write_manifest(
        data_directory, f"file,label,group\ninner/a.wav,inner,A\nhealthy/run2.wav,healthy,{empty_cell}\n"
    )
    assert [source.group for source in read_manifest(path)] == ["A", None]
    with pytest.raises(InputError, match=r"run2.wav.*group"):
        read_user_dataset(path)


@pytest.mark.parametrize(
    ("header", "expected"),
    [("file,label,condition", ("inner", "2 hp")), ("file,condition,", ("inner", None))],
)
def test_read_manifest_reads_condition_as_label_only_without_label_column(header, expected, tmp_path):
    (tmp_path / "manifest.csv").write_text(f"{header}\na.wav,inner,2 hp")
    (source,) = read_manifest(tmp_path / "manifest.csv")
    assert (source.label, source.condition) == expected
