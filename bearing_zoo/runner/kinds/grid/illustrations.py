"""The papers' figures of signals and features. They need Keras, so a worker draws them."""

from pathlib import Path

import numpy as np
import pandas as pd

from bearing_zoo.datasets.cwru import CLASSES, SAMPLE_RATE
from bearing_zoo.datasets.protocols import WINDOW_LAYOUTS, PaperProtocol
from bearing_zoo.runner.reports.figures import plot_matrix
from bearing_zoo.signal.augmentation import Augmentation
from bearing_zoo.signal.noise import Noise
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.windowing import frame_signal
from bearing_zoo.utils.plotting import create_figure

_TIME_FEATURES = ["mean", "deviation", "RMS"]
_FREQUENCY_FEATURES = ["mean amplitude", "strongest bin", "low energy", "mid energy", "high energy"]


def plot_signals(path: Path, recordings: list[Recording], data: str) -> None:
    """Plot the waveform and amplitude spectrum of one window under each type of noise."""
    from bearing_zoo.layers import GAFEncoder

    rng = np.random.default_rng(0)
    clean = frame_signal(recordings[CLASSES.index("ball_014")].signal)[:1]
    noisy = {f"Gaussian noise, {snr} dB": Noise("gaussian", snr).add(clean, rng) for snr in (20, 0)}
    windows = {
        "as recorded": clean,
        **noisy,
        "0 dB, after the Gram step (unit RMS)": np.asarray(GAFEncoder()(noisy["Gaussian noise, 0 dB"])),
        "impulses, p = 5 %, k = 10": Noise("impulse", None, 0.05, 10).add(clean, rng),
    }
    with create_figure(path, f"One window of ball_014 ({data} recordings)", 10, 8.6) as figure:
        axes_pairs = figure.subplots(len(windows), 2, sharex="col")
        for (waveform, spectrum), (name, window) in zip(axes_pairs, windows.items(), strict=True):
            waveform.plot(np.arange(window.size) / SAMPLE_RATE * 1000, window.ravel(), lw=0.6)
            waveform.set_title(name, loc="left")
            amplitudes = 2 * np.abs(np.fft.rfft(window.ravel())) / window.size
            spectrum.plot(np.fft.rfftfreq(window.size, 1 / SAMPLE_RATE), amplitudes, lw=0.6)
        waveform.set_xlabel("time (ms)")
        spectrum.set_xlabel("frequency (Hz)")


def plot_features(path: Path, recordings: list[Recording], data: str) -> None:
    """Plot the importance and correlation of the GCOS features, and two band energies by class."""
    from sklearn.ensemble import RandomForestClassifier

    from bearing_zoo.runner.kinds.grid.sklearn_baselines import compute_gcos_features

    protocol = PaperProtocol({0: recordings}, WINDOW_LAYOUTS["gcos"], 0, 0)
    train, _ = protocol.create_training_data(Noise(), Augmentation(), 0)
    features = pd.DataFrame(compute_gcos_features(train.x), columns=_TIME_FEATURES + _FREQUENCY_FEATURES)
    forest = RandomForestClassifier(300, random_state=0).fit(features, train.y)
    importance = pd.Series(forest.feature_importances_, features.columns).sort_values()
    with create_figure(
        path, f"The eight features of the training windows ({data} recordings)", 11, 8.5
    ) as figure:
        (bars, matrix), bands = figure.subplots(2, 2)
        bars.barh(importance.index, importance)
        bars.set_xlabel("importance in a random forest")
        correlation = features.corr().to_numpy()
        plot_matrix(matrix, correlation, np.char.mod("%.2f", correlation), list(features), "RdBu_r", -1)
        matrix.set_title("Pearson correlation")
        for axes, name in zip(bands, ("low energy", "mid energy"), strict=True):
            axes.violinplot(
                [np.log10(group) for _, group in features[name].groupby(train.y)], showmedians=True
            )
            axes.set_xticks(range(1, len(CLASSES) + 1), CLASSES, rotation=90)
            axes.set_ylabel(f"log10 of the {name}")


ILLUSTRATIONS = {"signals": plot_signals, "features": plot_features}
