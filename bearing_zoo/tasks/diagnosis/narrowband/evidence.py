"""Reading one segment's spectra as measurements that an analyst can verify."""

import numpy as np

from bearing_zoo.signal.demodulation import (
    BINS_PER_CYCLE,
    FRAME_LENGTH,
    VIEW_BANDS,
    WAVEFORM_VIEW,
    WEIGHTED_VIEW,
)
from bearing_zoo.signal.fault_orders import FAULTS
from bearing_zoo.tasks.diagnosis import lookalikes
from bearing_zoo.tasks.diagnosis.narrowband.segments import Segment
from bearing_zoo.tasks.diagnosis.result import LINE_DB, PROMINENT_DB, Curve, Evidence


def get_envelope_spectrum(segment: Segment, fault: str) -> Curve:
    """Return the amplitude over the noise floor by order, in the view where `fault` scores highest."""
    orders = np.arange(len(segment.ratio)) / (BINS_PER_CYCLE * segment.revolutions)
    amplitudes = np.sqrt(segment.ratio[:, int(segment.view_indices[FAULTS.index(fault)])])
    return Curve(orders[orders > 0.2], amplitudes[orders > 0.2])


def extract_evidence(
    segment: Segment, fault: str, probability: float, sample_rate: float, is_suspected: bool
) -> Evidence:
    """Measure the comb of `fault`. If it `is_suspected`, other sources of that comb are considered."""
    index, spacing = FAULTS.index(fault), segment.orders.get_sideband_order(fault)
    view, order = int(segment.view_indices[index]), float(segment.comb_orders[index])
    low, high = (
        min(band * segment.excerpt.working_rate / FRAME_LENGTH, sample_rate / 2) for band in VIEW_BANDS[view]
    )
    harmonics = tuple(float(_measure_heights(segment, k * order)[view]) for k in range(1, 5))
    sidebands = tuple(float(_measure_heights(segment, order + x)[view]) for x in (-spacing, spacing) if x)
    expected_order = getattr(segment.orders, fault)
    lookalike = _match_shaft(segment, expected_order, harmonics[0] + LINE_DB if is_suspected else None)
    if is_suspected and not lookalike:
        lookalike = lookalikes.match_mains_hum(order, segment.rpm, _compute_resolution(segment, order))
        if fault == "ball":  # Its search range is wide enough to reach the skirt of a shaft harmonic.
            lookalike = lookalike or _match_shaft(segment, order, harmonics[0] + lookalikes.SIMILAR_HEIGHT_DB)
        # A ball strikes the races in turn, which puts lines at half its order. Sidebands confirm it.
        is_ball = fault == "ball" and min(sidebands) > max(harmonics[0] - PROMINENT_DB, LINE_DB)
        lookalike = lookalike or lookalikes.match_lower_order(
            lambda x: _measure_heights(segment, x)[view], order, 3 if is_ball else 2
        )
    depth = min(2 * float(np.exp(segment.get_feature("weighted_depth")[index])), 1.0)
    return Evidence(probability, expected_order, order, (low, high), harmonics, sidebands, lookalike, depth)


def _measure_heights(segment: Segment, order: float) -> np.ndarray:
    """Return the height of the line at `order` in each envelope view, in dB."""
    center = BINS_PER_CYCLE * segment.revolutions * order
    radius = 1 + 0.0015 * center
    rows = segment.ratio[max(round(center - radius), 0) : max(round(center + radius) + 1, 0), :WAVEFORM_VIEW]
    return 10 * np.log10(rows.max(axis=0, initial=1.0))


def _compute_resolution(segment: Segment, order: float) -> float:
    return 0.7 / segment.revolutions + 0.001 * order


def _match_shaft(segment: Segment, order: float, min_height: float | None) -> str | None:
    """Describe a prominent shaft harmonic near `order` that may hide a fault, or imitate a suspected one.

    `min_height`, in dB, is None unless the fault is suspected. A harmonic above it may imitate the fault.
    """
    harmonic = round(order)
    distance = abs(order - harmonic)
    below, height, above = (_measure_heights(segment, harmonic + side).max() for side in (-1, 0, 1))
    # The model ignores shaft harmonics, so one that dominates its neighbors may be the fault itself.
    max_distance = max(0.02 * order * (min_height is None), _compute_resolution(segment, order))
    may_hide = distance <= max_distance and height > max(below, above) + lookalikes.SIMILAR_HEIGHT_DB
    may_imitate = min_height is not None and distance < 0.04 * order
    may_imitate = may_imitate and height > (min_height or 0)
    if (may_hide or may_imitate) and _measure_heights(segment, harmonic)[WEIGHTED_VIEW] > PROMINENT_DB:
        return lookalikes.describe_shaft_harmonic(harmonic)
    return None
