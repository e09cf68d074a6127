"""The adapter, on data sets that `bearing-datasets` itself builds from local files."""

import json
import shutil
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from bearing_zoo.datasets.registry import load_dataset
from bearing_zoo.errors import InputError

package = pytest.importorskip("bearing_datasets")
COLUMNS = np.random.default_rng(0).normal(size=(300, 2)).round(3)
XJTU_DIRECTORY = "XJTU-SY_Bearing_Datasets"


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Run one of the package's own builders, with `tmp_path/raw` as its only source."""
    monkeypatch.setattr(urllib.request, "urlopen", lambda *_, **__: pytest.fail("unexpected download"))

    def build_dataset(name, files):
        for file, values in files.items():
            (tmp_path / "raw" / file).parent.mkdir(parents=True, exist_ok=True)
            np.savetxt(
                tmp_path / "raw" / file, values, "%.3f", ",", header="h,v" * (values.ndim - 1), comments=""
            )
        definition = tmp_path / "definition"
        shutil.copytree(Path(package.__file__).parent / "datasets" / name, definition)
        (definition / "files.lock.json").unlink()
        sources = [{"type": "local", "path": str(tmp_path / "raw")}]
        columns = {"failure": "The failure.", "snapshot": "The number."}
        spec = {
            "name": name,
            "license": "CC0",
            "citation": "A\npaper",
            "sources": sources,
            "columns": columns,
        }
        (definition / "dataset.yaml").write_text(json.dumps(spec))
        package.build(definition, tmp_path / "built")
        return tmp_path / "built"

    return build_dataset


def test_adapter_maps_labels_and_set_speeds(build):
    root = build("jnu", {"n600_3_2.csv": COLUMNS[:, 0], "tb800_2.csv": COLUMNS[:, 1]})
    dataset = load_dataset("bearing-datasets:jnu", root)
    actual = [(entry.label, entry.rpm, entry.condition, entry.orders) for entry in dataset]
    assert actual == [("healthy", 600, "speed_rpm=600.0", None), ("ball", 800, "speed_rpm=800.0", None)]
    assert (dataset.info.citation, dataset.info.license) == ("A paper", "CC0")
    np.testing.assert_allclose(dataset.read()[1].recording.signal, COLUMNS[:, 1], atol=1e-6)
    with pytest.raises(InputError, match="bearing-datasets build hust"):
        load_dataset("bearing-datasets:hust", root)


def test_adapter_selects_one_channel_and_doubles_the_ball_spin_order(build):
    runs = (
        "35Hz12kN/Bearing1_1/1",
        "35Hz12kN/Bearing1_1/2",
        "37.5Hz11kN/Bearing2_1/1",
        "40Hz10kN/Bearing3_1/1",
    )
    root = build("xjtu_sy", {f"{XJTU_DIRECTORY}/{run}.csv": COLUMNS for run in runs})
    first, second = load_dataset("bearing-datasets:xjtu_sy", root).select(group="Bearing1_1")
    assert (first.label, (second.time - first.time).seconds, first.recording.sample_rate) == (
        None,
        60,
        25_600,
    )
    assert first.orders == pytest.approx((4.917, 3.083, 4.133, 0.385), abs=1e-3)
    vertical = load_dataset("bearing-datasets:xjtu_sy:vertical", root)[0]
    np.testing.assert_allclose(np.c_[first.recording.signal, vertical.recording.signal], COLUMNS, atol=1e-6)
    with pytest.raises(InputError, match="one of horizontal, vertical"):
        load_dataset("bearing-datasets:xjtu_sy:axial", root)
