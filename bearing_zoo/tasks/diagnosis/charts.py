"""The report's charts, laid out in pixels for the template to draw as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from bearing_zoo.signal.fault_orders import FAULTS
from bearing_zoo.tasks.diagnosis.result import Curve, Diagnosis

LEFT_MARGIN = 68  # The margin beside the plotting area.
_FULL_WIDTH, _HALF_WIDTH = 860, 380


class Mark(NamedTuple):
    """A vertical line. `style` holds its CSS classes."""

    x: float
    style: str
    label: str = ""
    row: int = 0  # Each fault's labels have their own, so that they never collide.


@dataclass
class Chart:
    """`curves` are keyed by CSS class. The axes grow to hold `y_limits`."""

    title: str
    x_label: str
    y_label: str
    curves: dict[str, Curve]
    width: int = _FULL_WIDTH
    height: int = 140
    marks: Sequence[Mark] = ()
    y_limits: Sequence[float] = ()
    dotted: bool = False
    x_range: tuple[float, float] = field(init=False)
    y_range: tuple[float, float] = field(init=False)

    def __post_init__(self) -> None:
        xs, ys = (np.concatenate(values) for values in zip(*self.curves.values(), strict=True))
        self.x_range = _compute_range(xs, 0.02 * self.dotted)
        self.y_range = _compute_range(np.append(ys, self.y_limits), 0.05)

    @property
    def top(self) -> int:
        return 14 + 11 * max((mark.row for mark in self.marks), default=0)

    def scale_x(self, values: np.ndarray | float) -> np.ndarray:
        return np.round(np.interp(values, self.x_range, (0, self.width)), 1)

    def scale_y(self, values: np.ndarray | float) -> np.ndarray:
        return np.round(np.interp(values, self.y_range, (self.height, 0)), 1)

    def format_points(self, curve: Curve) -> str:
        pixels = zip(self.scale_x(curve.x), self.scale_y(curve.y), strict=True)
        return " ".join(f"{x:g},{y:g}" for x, y in pixels)

    def get_x_ticks(self) -> list[float]:
        return _compute_ticks(self.x_range, self.width // 70, is_integer=self.dotted)

    def get_y_ticks(self) -> list[float]:
        return _compute_ticks(self.y_range, self.height // 28)


def _compute_range(values: np.ndarray, margin: float) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    padding = margin * (high - low) if high > low else abs(low) / 10 or 1.0
    return low - padding, high + padding


def _compute_ticks(limits: tuple[float, float], max_count: int, is_integer: bool = False) -> list[float]:
    ticks = MaxNLocator(max_count, steps=[1, 2, 5, 10], integer=is_integer).tick_values(*limits)
    return [float(tick) for tick in ticks if limits[0] <= tick <= limits[1]]


def create_recording_charts(result: Diagnosis) -> list[Chart]:
    """Return charts of the envelope spectrum, the speed, the waveform and the spectrum."""
    if not result.curves or not result.orders:
        return []
    curves, evidence = result.curves, result.evidence[result.curves.fault]
    low, high = evidence.band_hz
    spacing = result.orders.get_sideband_order(curves.fault)
    marks = [Mark(k, "shaft", "1x" * (k == 1)) for k in (1, 2, 3)]
    for fault in FAULTS:
        fundamental = evidence.found_order if fault == curves.fault else result.evidence[fault].expected_order
        for k in range(1, 9):
            order = k * fundamental
            marks.append(Mark(order, f"{fault} harmonic", f"{fault} {k}", FAULTS.index(fault)))
            if fault == curves.fault and spacing:
                marks += [Mark(order + side, f"{fault} sideband") for side in (-spacing, spacing)]
    return [
        Chart(
            f"Envelope spectrum of {low:.0f}-{high:.0f} Hz, without tones",
            f"Order (1 = {result.rpm / 60:.2f} Hz)",
            "Times the noise floor",
            {"signal": curves.envelope},
            height=220,
            marks=[mark for mark in marks if curves.envelope.x[0] < mark.x < curves.envelope.x[-1]],
            y_limits=(0, 8),  # Noise must not look like lines.
        ),
        Chart(
            "Shaft speed",
            "Seconds",
            "rpm",
            {"signal": curves.speed},
            height=84,
            y_limits=(0.95 * result.rpm, 1.05 * result.rpm),
        ),
        Chart("Waveform", "Seconds", "File's unit", {"signal": curves.waveform}, _HALF_WIDTH),
        Chart("Waveform, close up", "Seconds", "File's unit", {"signal": curves.close_up}, _HALF_WIDTH),
        Chart(
            "Spectrum, with the band of the envelope",
            "Hz",
            "dB re 1 unit²/Hz",
            {"signal": curves.spectrum},
            marks=[Mark(low, "band"), Mark(high, "band")],
        ),
    ]


def create_trend_charts(results: Sequence[Diagnosis]) -> list[Chart]:
    """Return charts of the probabilities, line heights and severity against the index in the batch."""
    readable = {number: result for number, result in enumerate(results, 1) if result.curves}
    if len(readable) < 2:
        return []

    def create_chart(title: str, unit: str, series: dict[str, list[float]], width: int, top: float) -> Chart:
        curves = {name: Curve(np.array(list(readable)), np.array(values)) for name, values in series.items()}
        return Chart(title, "Recording", unit, curves, width, y_limits=(0, top), dotted=True)

    probabilities = {f: [result.probabilities[f] for result in readable.values()] for f in FAULTS}
    heights = {f: [result.evidence[f].harmonics_db[0] for result in readable.values()] for f in FAULTS}
    levels = {"signal": [result.severity for result in readable.values()]}
    return [
        create_chart("Probability of each fault", "Probability", probabilities, _FULL_WIDTH, 1),
        create_chart("Height of each fault's line", "dB above the floor", heights, _HALF_WIDTH, 20),
        create_chart("Severity (broadband RMS above 500 Hz)", "File's unit", levels, _HALF_WIDTH, 0),
    ]
