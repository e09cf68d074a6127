"""Extracting verifiable measurements from one segment's envelope spectra."""

import numpy as np

from bearing_zoo.layers.envelope_spectra import BANDS, BLOCK_COUNT, WHITENED_VIEWS
from bearing_zoo.layers.fault_evidence import SLIP_RANGE
from bearing_zoo.layers.order_grid import ORDER_STEP, ORDERS
from bearing_zoo.signal.fault_orders import FAULTS, FaultOrders
from bearing_zoo.tasks.diagnosis import lookalikes
from bearing_zoo.tasks.diagnosis.envelope.analysis import SegmentAnalysis
from bearing_zoo.tasks.diagnosis.envelope.verdict import UNLIKELY_PROBABILITY
from bearing_zoo.tasks.diagnosis.result import LINE_DB, PROMINENT_DB, Curve, Evidence


def get_envelope_spectrum(analysis: SegmentAnalysis, fault: str) -> Curve:
    """Return the amplitude over the noise floor by refined order, in the fault's best band."""
    return Curve(
        ORDERS / analysis.speed,
        np.sqrt(analysis.ratio[:, WHITENED_VIEWS][:, _get_best_band(analysis, fault)]),
    )


def extract_evidence(
    analysis: SegmentAnalysis,
    fault: str,
    probability: float,
    orders: FaultOrders,
    sample_rate: float,
    rpm: float,
) -> Evidence:
    """Measure the comb of `fault`. `rpm` is the refined speed."""
    band, expected = _get_best_band(analysis, fault), getattr(orders, fault)
    located, spacing = float(analysis.located_orders[FAULTS.index(fault)]), orders.get_sideband_order(fault)
    low, high = (sample_rate / 2 * block / BLOCK_COUNT for block in BANDS[band])
    harmonics = tuple(float(_measure_heights(analysis, k * located)[band]) for k in range(1, 5))
    sidebands = tuple(
        float(_measure_heights(analysis, located + side)[band]) for side in (-spacing, spacing) if side
    )
    is_located = probability > UNLIKELY_PROBABILITY
    lookalike = _match_shaft_harmonic(analysis, located if is_located else expected, is_located)
    if is_located:
        # A ball strikes the races in turn, which puts lines at half its order. Sidebands confirm it.
        is_ball = fault == "ball" and min(sidebands) > max(harmonics[0] - PROMINENT_DB, LINE_DB)
        lookalike = lookalike or lookalikes.match_mains_hum(
            located, rpm, _compute_resolution(analysis, located)
        )
        lookalike = lookalike or lookalikes.match_lower_order(
            lambda order: _measure_heights(analysis, order)[band], located, 3 if is_ball else 2
        )
    return Evidence(probability, expected, located, (low, high), harmonics, sidebands, lookalike)


def _get_best_band(analysis: SegmentAnalysis, fault: str) -> int:
    return int(analysis.scores[FAULTS.index(fault)].argmax())


def _measure_heights(analysis: SegmentAnalysis, order: float) -> np.ndarray:
    """Return the height of the line at a refined order in each band, in dB."""
    near = np.abs(ORDERS - order * analysis.speed) <= 1.5 * ORDER_STEP * order
    return 10 * np.log10(analysis.ratio[near][:, WHITENED_VIEWS].max(axis=0, initial=1.0))


def _compute_resolution(analysis: SegmentAnalysis, orders: float) -> float:
    return 0.8 / analysis.revolutions + ORDER_STEP * orders


def _match_shaft_harmonic(analysis: SegmentAnalysis, order: float, is_located: bool) -> str | None:
    harmonic = round(order)
    below, height, above = (_measure_heights(analysis, harmonic + side).max() for side in (-1, 0, 1))
    unresolved = abs(order - harmonic) < _compute_resolution(analysis, harmonic)
    # A strong harmonic's leakage can resemble a line. Slip can also move a fault onto the harmonic, which
    # is then much higher than its neighbors.
    min_height = (
        _measure_heights(analysis, order).max() + lookalikes.SIMILAR_HEIGHT_DB
        if is_located
        else max(below, above) + LINE_DB
    )
    slip = SLIP_RANGE * order * (2.5 if is_located and harmonic < order else 1)  # Smears lie below an order.
    near = abs(order - harmonic) < max(slip, 2 * _compute_resolution(analysis, harmonic))
    if height > LINE_DB and (unresolved or (near and height > min_height)):
        return lookalikes.describe_shaft_harmonic(harmonic)
    return None
