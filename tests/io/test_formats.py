"""Each format is written by another library than parses it, where there is one."""

import os
import pickle
import struct
import tracemalloc
import wave
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat, wavfile

from bearing_zoo import inspect, read_recording

SAMPLE_RATE = 8000


def create_frame(signals):
    return pd.DataFrame(
        {"time": np.arange(len(signals)) / SAMPLE_RATE, **dict(zip("abc", signals.T, strict=True))}
    )


def write_wav(path, signals):
    wavfile.write(path, SAMPLE_RATE, signals.astype(np.float32))


def write_npy(path, signals):
    np.save(path, create_frame(signals).to_numpy())


def write_npz(path, signals):
    np.savez_compressed(path, orders=[5.4, 3.6], data=signals, sample_rate=SAMPLE_RATE)


def write_mat(path, signals):
    savemat(
        path, {"about": "pump", "loads": [0, 1, 2], "run": {"data": signals, "Fs": SAMPLE_RATE, "rate": 25}}
    )


def write_mat73(path, signals):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value, matlab_class in [
            ("about", np.full((2000, 1), ord("a"), np.uint16), "char"),
            ("run/data", signals.T, "double"),
            ("run/fs", [[float(SAMPLE_RATE)]], "double"),
        ]:
            file.create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_(matlab_class)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")


def write_hdf5(path, signals):
    with h5py.File(path, "w") as file:
        file["about"] = "pump"
        file.create_dataset("run/data", data=signals).attrs["sample_rate"] = SAMPLE_RATE


def write_parquet(path, signals):
    pytest.importorskip("pyarrow")
    times = pd.date_range("2024-03-01", periods=len(signals), freq="125us", tz="UTC")
    create_frame(signals).assign(time=times, machine="pump").to_parquet(path)


def write_xlsx(path, signals):
    pytest.importorskip("python_calamine")
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"load": [0, 2, 1]}).to_excel(book, sheet_name="Setup", index=False)
        create_frame(signals).to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Pump 3"


def write_tdms(path, signals):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path) as writer:
        for part in np.split(signals, 2):
            columns = zip("abc", part.T.copy(), strict=True)
            writer.write_segment(
                [nptdms.ChannelObject("run", *c, {"wf_increment": 1 / SAMPLE_RATE}) for c in columns]
            )


def write_uff(path, signals):
    pytest.importorskip("pyuff")
    lines = []
    for name, signal in zip("abc", signals.T, strict=True):
        lines += ["    -1", "    58", name, *["NONE"] * 4]
        lines.append(f"{1:5}{0:10}{0:5}{0:10}" + f" {'NONE':10}{1:10}{1:4}" * 2)
        lines.append(f"{2:10}{len(signal):10}{1:10}{0:13.5e}{1 / SAMPLE_RATE:13.5e}{0:13.5e}")
        lines += [f"{data_type:10}{0:5}{0:5}{0:5} {'NONE':20} {'NONE':20}" for data_type in (17, 12, 0, 0)]
        lines += ["".join(f"{value:13.5e}" for value in row) for row in signal.reshape(-1, 6)]
        lines.append("    -1")
    path.write_text("\n".join(lines) + "\n")


def write_lvm(path, signals):
    pytest.importorskip("lvm_read")
    lines = ["LabVIEW Measurement\t", "Separator\tTab", "Decimal_Separator\t,", "X_Columns\tNo"]
    lines += [
        "***End_of_Header***\t",
        "\t",
        "Channels\t3\t\t\t",
        "Delta_X" + f"\t{1 / SAMPLE_RATE:.6E}" * 3 + "\t",
    ]
    lines += ["***End_of_Header***\t", "X_Value\ta\tb\tc\tComment"]
    lines += ["".join(f"\t{value}" for value in row) for row in signals]
    path.write_text("\n".join(lines).replace(".", ",") + "\n")


def write_csv(path, signals):
    create_frame(signals).to_csv(path, index=False)


WRITERS = {
    "pump.wav": write_wav,
    "pump.npy": write_npy,
    "pump.npz": write_npz,
    "pump.mat": write_mat,
    "pump73.mat": write_mat73,
    "pump.h5": write_hdf5,
    "pump.parquet": write_parquet,
    "pump.xlsx": write_xlsx,
    "pump.tdms": write_tdms,
    "pump.uff": write_uff,
    "pump.lvm": write_lvm,
    "pump.csv": write_csv,
}


@pytest.fixture
def write_format(tmp_path, signals):
    def write_file(name):
        WRITERS[name](tmp_path / name, signals)
        return tmp_path / name

    return write_file


@pytest.mark.parametrize("name", WRITERS)
def test_format_is_detected_with_and_without_extension(
    write_format, signals, assert_reads, assert_rejects, name
):
    path = write_format(name)
    assert_reads(path, signals[:, 1], SAMPLE_RATE, channel=1, sample_rate=7)
    assert_rejects(path, "has 3 channels. Choose with --channel")
    description = inspect(path.rename(path.with_suffix("")))
    assert description["sample_rate"] == SAMPLE_RATE
    assert [c["rms"] for c in description["channels"]] == pytest.approx(np.sqrt(np.mean(signals**2, axis=0)))


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("pump.csv", "pump.lvm")])
@pytest.mark.parametrize("size_fraction", [0.001, 0.6, 0.95])
def test_format_rejects_truncated_file(write_format, assert_rejects, name, size_fraction):
    path = write_format(name)
    os.truncate(path, int(path.stat().st_size * size_fraction))
    assert_rejects(path, "truncated", channel=2)


def test_lvm_rejects_truncated_row(write_format, assert_rejects):
    path = write_format("pump.lvm")
    path.write_text(path.read_text().rpartition("\t")[0])
    assert_rejects(path, "missing values, as at sample 1,499", channel=2)


@pytest.mark.parametrize(
    ("name", "limit_mb"),
    [
        *[(f"pump.{suffix}", 500) for suffix in ("npz", "mat", "h5", "parquet")],
        *[("pump.csv", 250), ("pump.tdms", 250), ("pump.uff", 50), ("pump.lvm", 25), ("pump.xlsx", 25)],
    ],
)
def test_format_rejects_file_over_size_limit(write_format, assert_rejects, name, limit_mb):
    path = write_format(name)
    os.truncate(path, (limit_mb + 1) * 10**6)  # A sparse file uses no disk space.
    assert_rejects(path, f"the limit for this format is {limit_mb} MB")


def test_hdf5_rejects_decompressed_size_over_limit(write_format, assert_rejects):
    path = write_format("pump73.mat")
    with h5py.File(path, "a") as file:
        file.create_dataset("long", (10**8,), float, compression="gzip")
    assert_rejects(path, "contains 800 MB")


@pytest.mark.parametrize("suffix", [".wav", ".npy"])
def test_read_recording_bounds_peak_memory(tmp_path, suffix):
    signals = np.random.default_rng(0).integers(-(2**15), 2**15, (3_000_000, 2), np.int16)
    path = tmp_path / f"long{suffix}"
    wavfile.write(path, SAMPLE_RATE, signals) if suffix == ".wav" else np.save(
        path, signals.astype(float) / 2**15
    )
    assert inspect(path)["channels"][1]["rms"] == pytest.approx(3**-0.5, rel=0.01)
    tracemalloc.start()
    signal = read_recording(path, SAMPLE_RATE, channel=1).signal
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(signal, signals[:, 1] / 2**15)
    assert peak < 1.25 * signal.nbytes


@pytest.mark.parametrize("width", [2, 3, 4])
def test_wav_scales_integers_to_unit_range(tmp_path, assert_reads, width):
    full_scale = 2 ** (8 * width - 1)
    with wave.open(str(tmp_path / "pump.WAV"), "wb") as file:
        file.setparams((1, width, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(
            b"".join(v.to_bytes(width, "little", signed=True) for v in (-full_scale, full_scale // 2, 0, 1))
        )
    assert_reads(tmp_path / "pump.WAV", [-1, 0.5, 0, 1 / full_scale], SAMPLE_RATE)


@pytest.mark.parametrize("suffix", [".npy", ".mat"])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (1, -1), (-1, 3), (3, -1)])
def test_matrix_uses_longer_dimension_as_time(tmp_path, signals, assert_reads, suffix, shape):
    array, path = signals.reshape(shape), tmp_path / f"pump{suffix}"
    np.save(path, array) if suffix == ".npy" else savemat(path, {"x": array})
    first = array.ravel() if 3 not in shape else array[0] if shape[0] == 3 else array[:, 0]
    assert_reads(path, first, SAMPLE_RATE, sample_rate=SAMPLE_RATE, channel=0 if 3 in shape else None)


def test_npy_reads_record_array(tmp_path, signals, assert_reads):
    np.save(tmp_path / "pump.npy", create_frame(signals).to_records())
    assert_reads(tmp_path / "pump.npy", signals[:, 2], SAMPLE_RATE, channel="c")


def test_matlab_reads_rate_of_each_struct_element(tmp_path, signals, assert_reads):
    runs = np.array([(signals[:, 0], 1000), (signals[:, 1], 2000)], [("x", object), ("fs", object)])
    savemat(tmp_path / "pump.mat", {"runs": runs})
    assert_reads(tmp_path / "pump.mat", signals[:, 1], 2000, channel="runs[1].x")


def test_matlab_73_reads_cell_array(tmp_path, signals, assert_reads):
    path = tmp_path / "pump.mat"
    write_mat73(path, signals)
    with h5py.File(path, "a") as file:
        reference = file.create_dataset("#refs#/a", data=-signals[None, :, 0]).ref
        file.create_dataset("cell", data=[[reference]], dtype=h5py.ref_dtype).attrs["MATLAB_class"] = b"cell"
    assert_reads(path, -signals[:, 0], SAMPLE_RATE, channel="cell[0]")


def test_matlab_73_reads_cell_of_structs(tmp_path, signals, assert_reads):
    path = tmp_path / "pump.mat"
    write_mat73(path, signals)
    with h5py.File(path, "a") as file:
        elements = [file.create_group(f"#refs#/{name}") for name in "ab"]
        for index, element in enumerate(elements):
            element.create_dataset("x", data=signals[None, :, index]).attrs["MATLAB_class"] = b"double"
            element["fs"] = [[1000.0 * (index + 1)]]
        references = [[element.ref for element in elements]]
        file.create_dataset("runs", data=references, dtype=h5py.ref_dtype).attrs["MATLAB_class"] = b"cell"
    assert_reads(path, signals[:, 1], 2000, channel="runs[1].x")


def test_matlab_reads_struct_in_mixed_cell(tmp_path, signals, assert_reads):
    savemat(
        tmp_path / "pump.mat", {"runs": np.array(["title", {"x": signals[:, 0], "fs": SAMPLE_RATE}], object)}
    )
    assert_reads(tmp_path / "pump.mat", signals[:, 0], SAMPLE_RATE)


def encode_mat_element(data_type, payload):
    return struct.pack("<II", data_type, len(payload)) + payload + bytes(-len(payload) % 8)


def encode_mat_object(name, class_name):
    """An mxOPAQUE_CLASS variable: flags, three strings and a uint32 matrix, with no dimensions of its own."""
    int8, int32, uint32, matrix = 1, 5, 6, 14
    handle = [
        (uint32, struct.pack("<II", 13, 0)),
        (int32, struct.pack("<ii", 6, 1)),
        (int8, b""),
        (uint32, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1)),
    ]
    fields = [(uint32, struct.pack("<II", 17, 0)), (int8, name), (int8, b"MCOS"), (int8, class_name)]
    fields.append((matrix, b"".join(encode_mat_element(*field) for field in handle)))
    return encode_mat_element(matrix, b"".join(encode_mat_element(*field) for field in fields))


@pytest.mark.filterwarnings("error")
def test_matlab_skips_string_and_table_objects(tmp_path, signals, assert_reads, assert_rejects):
    path = tmp_path / "pump.mat"
    objects = encode_mat_object(b"title", b"string") + encode_mat_object(b"log", b"table")
    savemat(path, {"x": signals[:, 0], "fs": SAMPLE_RATE}, do_compression=True)
    contents = path.read_bytes()
    path.write_bytes(contents[:128] + objects + contents[128:])
    assert_reads(path, signals[:, 0], SAMPLE_RATE)
    path.write_bytes(contents[:128] + objects)
    assert_rejects(path, "MATLAB table")


def test_matlab_reads_increment_of_each_x_axis_struct(tmp_path, signals, assert_reads):
    variables = {
        name: {"x_values": {"increment": 1 / rate}, "y_values": {"values": signal}}
        for name, rate, signal in zip(("drive", "fan"), (12_800, 51_200), signals.T, strict=False)
    }
    savemat(tmp_path / "pump.mat", variables)
    assert_reads(tmp_path / "pump.mat", signals[:, 1], 51_200, channel="fan")


def test_matlab_reads_dspace_channels_by_name(tmp_path, signals, assert_reads, assert_rejects):
    steps = np.full(1500, 1 / SAMPLE_RATE)
    steps[500:520] /= 4
    interrupted = np.arange(1500) / 2000 + (np.arange(1500) > 700)
    axes = np.array([(interrupted,), (np.cumsum(steps),)], [("Data", object)])
    fields = [(field, object) for field in ("Name", "XIndex", "Data")]
    series = np.array([("torque", 1, signals[:, 0]), ("vibration_1", 2, signals[:, 1])], fields)
    savemat(tmp_path / "pump.mat", {"capture": {"X": axes, "Y": series}})
    assert_reads(tmp_path / "pump.mat", signals[:, 1], SAMPLE_RATE, channel="vibration")
    assert_rejects(tmp_path / "pump.mat", "has a gap", channel="torque")


def test_hdf5_dataset_attribute_applies_only_to_its_dataset(tmp_path, signals, assert_reads, assert_rejects):
    path = tmp_path / "pump.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("drive", data=signals[:, 0]).attrs["fs"] = SAMPLE_RATE
        file["fan"] = signals[:, 1]
    assert_reads(path, signals[:, 0], SAMPLE_RATE, channel="drive")
    assert_rejects(path, "states no sample rate", channel="fan")


@pytest.mark.parametrize("length", [0x7FFFF000, 0x7FFFEFFC, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_wav_reads_placeholder_length(write_format, signals, assert_reads, length):
    path = write_format("pump.wav")
    contents = bytearray(path.read_bytes())
    struct.pack_into("<I", contents, 4, min(length + 36, 0xFFFFFFFF))
    struct.pack_into("<I", contents, contents.index(b"data") + 4, length)
    path.write_bytes(contents)
    assert_reads(path, signals[:, 0], SAMPLE_RATE, channel=0)


def test_rf64_rejects_truncated_file(tmp_path, signals, assert_reads, assert_rejects):
    path = tmp_path / "pump.wav"
    soundfile.write(path, signals[:, 0], SAMPLE_RATE, "FLOAT", format="RF64")
    assert_reads(path, signals[:, 0], SAMPLE_RATE)
    os.truncate(path, path.stat().st_size - 100)
    assert_rejects(path, "truncated")


@pytest.mark.parametrize("name", ["pump.csv", "pump.npy", "pump.xlsx"])
def test_zip_archive_is_identified(tmp_path, assert_rejects, name):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr(name, "1")
        archive.writestr("README", "text")
    assert_rejects(tmp_path / "export.zip", "is a zip archive. Extract it")


def test_workbook_reads_each_sheet(tmp_path, signals, assert_reads):
    pytest.importorskip("python_calamine")
    with pd.ExcelWriter(tmp_path / "pump.xlsx") as book:
        create_frame(signals[:50]).to_excel(book, sheet_name="Before")
        create_frame(signals[50:100]).to_excel(book, sheet_name="After")
    assert_reads(tmp_path / "pump.xlsx", signals[50:100, 0], SAMPLE_RATE, channel="After/a")


def test_workbook_rejects_empty_cell_in_single_column(tmp_path, assert_rejects):
    pytest.importorskip("python_calamine")
    pd.Series([0.3, -0.2, np.nan, 0.1], name="x").to_excel(tmp_path / "pump.xlsx", index=False)
    assert_rejects(tmp_path / "pump.xlsx", "line 4 is empty", sample_rate=SAMPLE_RATE)


class UnpicklingMarker:
    """Creates a directory when it is unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_numpy_files_are_never_unpickled(tmp_path, signals, assert_reads, assert_rejects):
    marker = np.array([UnpicklingMarker(tmp_path / "marker_directory")])
    np.save(tmp_path / "objects.npy", marker)
    assert_rejects(tmp_path / "objects.npy", "pickled")
    for name in ("pickle.npy", "pickle.npz"):
        (tmp_path / name).write_bytes(pickle.dumps(marker))
        assert_rejects(tmp_path / name, "corrupt or not NP[YZ]")
    np.savez(tmp_path / "mixed.npz", notes=marker, x=signals[:, 0], dt=1 / SAMPLE_RATE)
    assert_reads(tmp_path / "mixed.npz", signals[:, 0], SAMPLE_RATE)
    assert not (tmp_path / "marker_directory").exists()


def test_lvm_neither_loads_nor_writes_a_pickle(tmp_path, write_format, signals, assert_reads):
    path, cache = write_format("pump.lvm"), tmp_path / "pump.lvm.pkl"
    assert_reads(path, signals[:, 0], SAMPLE_RATE, channel="a")
    assert not cache.exists()
    cache.write_bytes(pickle.dumps(UnpicklingMarker(tmp_path / "marker_directory")))
    assert_reads(path, signals[:, 0], SAMPLE_RATE, channel="a")
    assert not (tmp_path / "marker_directory").exists()


def test_lvm_header_is_never_evaluated(tmp_path, write_format, assert_rejects):
    path, code = (
        write_format("pump.lvm"),
        f"getattr(__import__('os'), 'mkdir')({str(tmp_path / 'marker_directory')!r})",
    )
    path.write_text(path.read_text().replace("Channels\t3", f"Channels\t{code}"))
    assert_rejects(path, "corrupt or not LVM")
    assert not (tmp_path / "marker_directory").exists()
