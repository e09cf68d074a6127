import json

import keras
import numpy as np
import pytest

from bearing_zoo.datasets import cwru
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.layers.familiarity_score import FAMILIARITY_THRESHOLD, FamiliarityScore
from bearing_zoo.models.blocks import assemble_classifier
from bearing_zoo.models.familiarity import fit_familiarity
from bearing_zoo.signal.windowing import LabeledWindows, frame_signal
from bearing_zoo.tasks.classification.feature_prototypes import fit_model_familiarity, get_described_features

LABELS = cwru.CLASSES[:5]
SAMPLES = 9 * 1024


def compute_median_scores(scorer, signal):
    return np.median(scorer(frame_signal(np.float32(signal[-SAMPLES:]))), axis=0)


@pytest.fixture(scope="module", params=[2, 100])
def scorer(request):
    parts = [
        (frame_signal(simulate_rig_recording(label, 0).signal)[: request.param], i)
        for i, label in enumerate(LABELS)
    ]
    windows = LabeledWindows.concatenate(parts)
    return FamiliarityScore(json.loads(json.dumps(fit_familiarity(windows.x, windows.y), allow_nan=False)))


def test_familiarity_accepts_other_loads_offsets_and_noise(scorer):
    for label in LABELS[1:]:
        signal = simulate_rig_recording(label, 3).signal
        noise = np.random.default_rng(0).normal(5, signal.std() / 3, len(signal))
        assert compute_median_scores(scorer, signal + noise)[0] >= FAMILIARITY_THRESHOLD


def test_familiarity_separates_gain_from_spectrum(scorer):
    score, level_corrected_score, gain_db = compute_median_scores(
        scorer, 1000 * simulate_rig_recording("inner_014", 0).signal
    )
    assert score < FAMILIARITY_THRESHOLD <= level_corrected_score
    assert gain_db == pytest.approx(60, abs=1)


@pytest.mark.parametrize("level", [0, 1e-30, 0.2, 1e30])
def test_familiarity_rejects_noise_and_tones_at_any_level(scorer, level):
    white = np.random.default_rng(99).normal(size=SAMPLES)
    tones = [np.sin(2 * np.pi * hz / 12_000 * np.arange(SAMPLES)) for hz in (50, 1400, 2600, 3800)]
    for signal in (white, np.cumsum(white) / 50, *tones):
        assert compute_median_scores(scorer, level * signal)[1] < FAMILIARITY_THRESHOLD


def test_fit_familiarity_is_small_and_deterministic_for_degenerate_windows():
    windows = np.broadcast_to(np.sin(np.arange(1024.0))[:, None], (100_000, 1024, 1))
    labels = np.arange(100_000) % 2
    text = json.dumps(fit_familiarity(windows, labels), allow_nan=False)
    assert len(text) < 2000
    assert json.loads(text) == fit_familiarity(windows, labels)
    assert np.isfinite(
        FamiliarityScore(fit_familiarity(np.zeros((2, 1024, 1)), labels[:2]))(windows[:1])
    ).all()


@pytest.mark.parametrize("shape", [(64, 1), (1500, 3), (4096, 2)])
def test_familiarity_takes_any_window_shape(shape):
    noise = np.random.default_rng(0).normal(0, 0.3, (20, *shape))
    hum, whine = (np.float32(np.sin(step * np.arange(shape[0]))[:, None] + noise) for step in (1, 2))
    scorer = FamiliarityScore(fit_familiarity(hum, np.zeros(20)))
    assert np.median(scorer(whine)[:, 0]) < FAMILIARITY_THRESHOLD <= np.median(scorer(hum)[:, 0])


def test_features_reject_a_familiar_spectrum_until_the_weights_change():
    windows = keras.Input((1024, 1))
    model = assemble_classifier(
        windows, keras.layers.GlobalAveragePooling1D()(windows * windows * windows), 2
    )
    phase = np.arange(1024) * np.pi / 8
    noise = np.random.default_rng(0).normal(0, 0.05, (40, 1024))
    peaked, flat = (np.float32(k * (np.cos(phase) + np.cos(2 * phase)) + noise)[..., None] for k in (1, -1))
    description = fit_model_familiarity(flat, np.zeros(40, int), model)
    extractor = keras.Model(windows, get_described_features(model, description))
    scorer = FamiliarityScore(description)
    assert np.median(scorer(2 * peaked)[:, 0]) >= FAMILIARITY_THRESHOLD
    scores = [np.median(scorer(x, extractor(x))[:, 0]) for x in (2 * peaked, flat)]
    assert scores[0] < FAMILIARITY_THRESHOLD <= scores[1]
    model.layers[-1].bias.assign([1, 1])
    assert get_described_features(model, description) is None
