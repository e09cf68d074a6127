"""Fitting each method without one rig, and scoring it on that rig's cases."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.metrics import roc_auc_score

from bearing_zoo.models.registry import create_model
from bearing_zoo.runner.experiment import Measurements
from bearing_zoo.runner.kinds.cross_rig_diagnosis import baselines
from bearing_zoo.runner.kinds.cross_rig_diagnosis.cases import Case, generate_test_masks
from bearing_zoo.signal.fault_orders import FAULTS
from bearing_zoo.signal.indicators import compute_indicators
from bearing_zoo.signal.recording import LabeledRecording, Recording
from bearing_zoo.tasks.diagnosis.inference import diagnose
from bearing_zoo.tasks.diagnosis.narrowband.examples import collect_examples
from bearing_zoo.tasks.diagnosis.narrowband.stages import trace_stages
from bearing_zoo.tasks.diagnosis.narrowband.training import train_model

if TYPE_CHECKING:
    from bearing_zoo.runner.kinds.cross_rig_diagnosis import CrossRigDiagnosisExperiment

Method = Callable[[Case, str], dict[str, Any]]  # From a case and the name of its test to a row.
_RAMP = 0.2


def create_method(name: str, reference: list[Case], settings: "CrossRigDiagnosisExperiment") -> Method:
    """Return the method `name`, which is fitted on `reference` without the rig of each case that it gets."""
    if name == "envelope":
        return partial(_diagnose_case, "envelope.simulated")
    if name == "narrowband":
        return _create_narrowband_method(reference, settings)

    @cache
    def fit_without(rig: str) -> baselines.Classifier:
        train = [case for case in reference if case.rig != rig and "+" not in case.truth]
        if name == "forest":
            return baselines.fit_forest(train, settings.trees, settings.seed)
        return baselines.fit_kurtogram_rule(train)

    def classify_case(case: Case, _test: str) -> dict[str, Any]:
        verdict, scores = fit_without(case.rig)(case)
        return {"verdict": verdict} | dict(zip(FAULTS, scores.round(6).tolist(), strict=True))

    return classify_case


def score_test(method: Method, test: str, cases: list[Case], seed_count: int) -> Measurements:
    """Return a row for each case or, for the bearing-wise protocol, each fault's AUROC in each split."""
    rows = [
        {"rig": case.rig, "item": case.name, "group": case.group, "truth": case.truth}
        | (
            {"severity": compute_indicators(case.recording).severity}
            if test == "severity"
            else method(case, test)
        )
        for case in cases
        if test == "reference" or "+" not in case.truth or test == "severity"
    ]
    if test != "bearing_wise":
        return rows
    truth = np.array([[case.truth == fault for fault in FAULTS] for case in cases])
    scores = np.array([[row[fault] for fault in FAULTS] for row in rows])
    areas = (roc_auc_score(truth[x], scores[x], average=None) for x in generate_test_masks(cases, seed_count))
    return [
        {"item": f"split {i}"} | dict(zip(FAULTS, x.round(4).tolist(), strict=True))
        for i, x in enumerate(areas)
    ]


def _create_narrowband_method(reference: list[Case], settings: "CrossRigDiagnosisExperiment") -> Method:
    model = create_model("narrowband")
    recordings = {
        rig: [
            LabeledRecording(x.recording, x.truth, x.group, x.rpm, x.orders)
            for x in reference
            if x.rig == rig
        ]
        for rig in settings.training_rigs
    }
    examples = collect_examples(trace_stages(model), recordings, settings.simulated_machines, settings.seed)

    @cache
    def fit_without(rig: str) -> tuple[list[np.ndarray], str]:
        train_model(model, examples.select_rows(examples.rigs != rig))
        return model.get_weights(), model.layers[-1].card

    def diagnose_case(case: Case, test: str) -> dict[str, Any]:
        weights, model.layers[-1].card = fit_without(case.rig)  # One model, so that it is traced once.
        model.set_weights(weights)
        return _diagnose_case(model, case, test)

    return diagnose_case


def _diagnose_case(model: Any, case: Case, test: str) -> dict[str, Any]:
    rpm = {"run_up": (0, 1600)} | dict.fromkeys(("range", "ramp"), (0.6 * case.rpm, 1.5 * case.rpm))
    ball_count = round(case.orders.inner + case.orders.outer)
    bearing: dict[str, Any] = {"balls": ball_count} if test == "element_count" else {"orders": case.orders}
    recording = _apply_speed_ramp(case.recording) if test == "ramp" else case.recording
    result: Any = diagnose(recording, rpm.get(test, case.rpm), **bearing, model=model)
    probabilities = {fault: float(f"{value:.7g}") for fault, value in result.probabilities.items()}
    return {
        "verdict": result.verdict,
        "faults": "+".join(sorted(result.faults, key=FAULTS.index)),
    } | probabilities


def _apply_speed_ramp(recording: Recording) -> Recording:
    """Replay `recording` at a speed that rises linearly from 90 to 110 %."""
    dense = recording.resample(4 * recording.sample_rate).signal
    times = np.linspace(0, 1, len(recording.signal))
    positions = (times + _RAMP / 2 * times * (times - 1)) * (len(dense) - 1)
    return replace(recording, signal=np.interp(positions, np.arange(len(dense)), dense).astype(np.float32))
