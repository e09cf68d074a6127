"""The curves of a report, decimated so that a batch of long recordings stays small."""

import numpy as np
from scipy.signal import welch

from bearing_zoo.signal.recording import Recording
from bearing_zoo.tasks.diagnosis.result import Curve, Curves, Findings

_INTERVAL_COUNT = 500
_CLOSE_UP_REVOLUTIONS = 4


def compute_curves(recording: Recording, findings: Findings) -> Curves:
    """Return the waveform and the speed of the whole recording, and the other curves of the evidence."""
    segment = slice(*(round(seconds * recording.sample_rate) for seconds in findings.evidence_seconds))
    envelope, rpm, max_order = findings.envelope, findings.rpm, 3 * max(findings.orders) + 2
    sample_rate, signal = recording.sample_rate, recording.signal[segment].astype(np.float64)
    hz, density = welch(signal, sample_rate, nperseg=min(len(signal), 4096))
    decibels = 10 * np.log10(np.maximum(density, max(1e-12 * density.max(), 1e-300)))
    close_up = signal[: max(round(_CLOSE_UP_REVOLUTIONS * 60 / rpm * sample_rate), 2)]
    is_visible = envelope.x <= max(max_order, envelope.x[1])
    return Curves(
        waveform=_decimate_min_max(recording.signal, 1 / sample_rate),
        close_up=_decimate_min_max(close_up, 1 / sample_rate, segment.start / sample_rate),
        spectrum=_decimate_min_max(decibels, hz[1]),
        envelope=Curve(envelope.x[is_visible], envelope.y[is_visible]),
        speed=Curve(*(values[:: 1 + len(values) // _INTERVAL_COUNT] for values in findings.speed_curve)),
        fault=findings.top_fault,
    )


def _decimate_min_max(values: np.ndarray, step: float, start: float = 0.0) -> Curve:
    """Return the minimum and maximum of each interval, which render like the full series."""
    starts = np.unique(np.linspace(0, len(values), _INTERVAL_COUNT, endpoint=False).astype(int))
    pairs = np.column_stack([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)])
    return Curve(start + step * np.repeat(starts, 2), pairs.ravel().astype(np.float64))
