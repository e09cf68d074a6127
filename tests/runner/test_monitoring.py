import csv
from pathlib import Path

import numpy as np
import pytest

import bearing_zoo as bz
from bearing_zoo.runner.experiment import parse_experiment, read_spec
from bearing_zoo.runner.kinds.monitoring.scoring import MONITOR, RATIO_RULE, FailureRun, score_methods
from bearing_zoo.signal.recording import Recording

COMMITTED_RUNS = Path(__file__).parents[2] / "docs" / "results" / "monitoring" / "runs.csv"


def test_score_methods_counts_false_warnings_leads_and_ranks():
    noise = np.random.default_rng(0).normal(size=4096).astype(np.float32)
    gains = {"failed": [1, 1, 1, 1.3, 1, 1, 4, 4, 4, 4], "survivor": [1, 1, 1, 1, 1, 1, 1, 1, 9, 9]}
    recordings = {
        name: [Recording(gain * noise, 12_800) for gain in values] for name, values in gains.items()
    }
    run = FailureRun(recordings, {"failed"}, list(range(0, 600, 60)), healthy_count=5, baseline_count=3)
    rows = {row["method"]: row for row in score_methods(run, {}) if row["is_failed"]}
    scores = {
        method: (row["false_warning_count"], row["lead_count"], row["lead_hours"])
        for method, row in rows.items()
    }
    assert scores[MONITOR] == (0, 2, 2)
    assert scores[RATIO_RULE] == (0, 1, 1)
    assert scores[f"{RATIO_RULE}, once"] == (1, 3, 3)
    assert (rows[MONITOR]["ranked_first_count"], rows[MONITOR]["ranked_count"]) == (2, 3)


def test_unknown_sensitivity_setting_is_refused():
    with pytest.raises(bz.InputError, match=r"sensitivity\.margin"):
        parse_experiment(read_spec("monitoring") | {"sensitivity": {"margin": [1]}})


def test_public_function_reproduces_committed_health_indices(rig, tmp_path):
    entries = bz.load_dataset("xjtu", rig("xjtu").parent, "series").select(group="Bearing1_5")
    lines = [f"{entry.path},rig,{entry.time},g" for entry in entries]
    (tmp_path / "fleet.csv").write_text("\n".join(["file,machine,time,unit", *lines]))
    results = bz.monitor(tmp_path / "fleet.csv", 5, sample_rate=25_600, channel=0)
    rows = {
        (r["run"], r["axis"], r["method"]): r for r in csv.DictReader(COMMITTED_RUNS.read_text().splitlines())
    }
    expected = np.array(rows["Bearing1_5", "1", MONITOR]["health_indices"].split(), float)
    np.testing.assert_allclose(np.array([r.health_index for r in results], float), expected, atol=0.01)
