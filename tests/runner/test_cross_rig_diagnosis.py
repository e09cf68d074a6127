from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bearing_zoo as bz
from bearing_zoo.datasets.directory import MissingDatasetError
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.runner import reproduction
from bearing_zoo.runner.experiment import read_spec
from bearing_zoo.runner.kinds.cross_rig_diagnosis import cases, methods
from bearing_zoo.signal.fault_orders import BEARINGS, FAULTS

RESULTS = Path(__file__).parents[2] / "docs/results/cross-rig-diagnosis/runs.csv"
RIGS = ("cwru", "ims", "hust")


def load_simulated_cases(test, rig, data, onsets):
    """One second of the simulated rig for each condition, in place of three real rigs."""
    if rig not in RIGS:
        raise MissingDatasetError(f"{rig}: no recordings are present.")
    recordings = {
        truth: simulate_rig_recording(f"{truth}_021" if truth in FAULTS else truth, 0)
        for truth in (*FAULTS, "healthy")
    }
    start = 12_000 * RIGS.index(rig)
    return [
        cases.Case(
            rig,
            truth,
            truth,
            truth,
            replace(x, signal=x.signal[start : start + 12_000]),
            1797,
            BEARINGS["6205"],
        )
        for truth, x in recordings.items()
    ]


def test_no_method_is_fitted_on_the_scored_rig(in_process_workers, tmp_path, monkeypatch):
    spec = read_spec("cross-rig-diagnosis") | {"tests": ["reference"], "training_rigs": RIGS, "trees": 20}
    spec |= {"simulated_machines": 2, "methods": ["narrowband", "kurtogram", "forest"]}
    monkeypatch.setattr(reproduction, "read_spec", lambda name: spec)
    monkeypatch.setattr(cases, "load_cases", load_simulated_cases)
    fitted_rigs = []

    def record_rigs(module, name, get_rigs):
        function = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *args: (fitted_rigs.append(set(get_rigs(*args))), function(*args))[1]
        )

    record_rigs(methods, "train_model", lambda model, examples: examples.rigs)
    for name in ("fit_kurtogram_rule", "fit_forest"):
        record_rigs(methods.baselines, name, lambda train, *_: [case.rig for case in train])
    table = bz.reproduce("cross-rig-diagnosis", data=tmp_path, out=tmp_path, workers=1)
    assert [set(RIGS) - rigs for rigs in fitted_rigs] == 3 * [{rig} for rig in RIGS]
    runs = pd.read_csv(table.parent / "runs.csv")
    assert (runs.verdict == runs.truth).groupby(runs.method).mean().min() >= 0.75
    assert "mfpt: no recordings" in table.read_text("utf-8") and (table.parent / "verdicts.png").exists()


def test_bearing_wise_splits_separate_bearings():
    groups = [f"{end} {fault} {size}" for end in ("drive", "fan") for fault in FAULTS for size in (7, 14, 21)]
    groups = np.repeat([*groups, "drive healthy", "fan healthy"], 2)
    masks = list(cases.generate_test_masks([cases.Case("", "", x, "", None, 0, None) for x in groups], 3))
    assert len(masks) == 6
    assert all(len(set(groups[mask])) == 7 and set(groups[mask]).isdisjoint(groups[~mask]) for mask in masks)


def test_preset_gives_the_committed_mfpt_probabilities(rig):
    """The preset and the experiment's model for MFPT have the same training data."""
    runs = pd.read_csv(RESULTS).query("method == 'narrowband' and test == 'reference'").set_index("item")
    for entry in bz.load_dataset("mfpt", rig("mfpt").parent, "reference")[::5]:
        result = bz.diagnose(entry.recording, entry.rpm, orders=entry.orders)
        assert result.verdict == runs.verdict[entry.name]
        assert result.probabilities == pytest.approx(runs.loc[entry.name, list(FAULTS)].to_dict(), abs=0.02)
