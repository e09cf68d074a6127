"""The result of `diagnose`, as plain data for printing and for the report."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from bearing_zoo.signal.fault_orders import FaultOrders
from bearing_zoo.signal.speed_profile import SpeedProfile

HEALTHY, UNCERTAIN = "healthy", "uncertain"
FAULT_NAMES = {"inner": "inner race", "outer": "outer race", "ball": "ball"}
LINE_DB = 12  # Noise alone almost never reaches this above the floor, in any band.
PROMINENT_DB = 20
MIN_REVOLUTIONS = 10
SCOPE = "Healthy means that no race or ball signature was found. Cage faults are not assessed."


@dataclass(frozen=True)
class Evidence:
    """The measurements of one fault's harmonic comb, in the band where it scores highest.

    Attributes:
        probability: The model's probability of the fault.
        expected_order: The fault order from the bearing's geometry.
        found_order: The order at which the comb was located, at the refined speed.
        band_hz: The lower and upper edge of the demodulated band.
        harmonics_db: The heights of the first four harmonics above the noise floor.
        sidebands_db: The heights of the first harmonic's two sidebands. It is empty for the outer race.
        lookalike: Another source whose line cannot be distinguished from the fault's, or None.
        depth: The comb's amplitude as a fraction of the mean envelope above 500 Hz. An `envelope` model
            does not measure it.

    Examples:
        >>> Evidence(0.98, 3.585, 3.57, (1500, 3000), (24, 18, 12, 9), ()).harmonics_db[0]
        24
    """

    probability: float
    expected_order: float
    found_order: float
    band_hz: tuple[float, float]
    harmonics_db: tuple[float, ...]
    sidebands_db: tuple[float, ...]
    lookalike: str | None = None
    depth: float | None = None

    @property
    def is_prominent(self) -> bool:
        """Whether the first two harmonics are far above anything that noise produces."""
        return self.harmonics_db[0] >= PROMINENT_DB and self.harmonics_db[1] >= LINE_DB


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True, eq=False)
class Curves:
    """The curves of the report. `envelope` is amplitude over the floor by order, in the band of `fault`."""

    waveform: Curve
    close_up: Curve
    spectrum: Curve
    envelope: Curve
    speed: Curve
    fault: str


@dataclass(frozen=True, eq=False)
class Findings:
    """What a model found in one channel, before the checks that need no model.

    `faults` are the present ones, the likeliest first. If there are none, `uncertainty` may say why the
    bearing is not healthy either. So may `reservation`, which any more specific reason overrides. `evidence`
    and `envelope` come from the segment at `evidence_seconds`, where `top_fault` is likeliest. `profiles`
    are the speeds at which the recording was examined.
    """

    evidence: dict[str, Evidence]
    faults: tuple[str, ...]
    uncertainty: str | None
    top_fault: str
    envelope: Curve
    evidence_seconds: tuple[float, float]
    segment_count: int
    revolutions: float
    orders: FaultOrders
    rpm: float
    speed_basis: str
    speed_curve: Curve
    profiles: list[SpeedProfile]
    reservation: str | None = None


@dataclass(frozen=True)
class Diagnosis:
    """The result for one recording. If it failed in a batch, only `file` and `error` are set.

    Attributes:
        file: The path of the recording, or a name for an array.
        verdict: "healthy", "inner", "outer", "ball" or "uncertain".
        probabilities: The independent probability of each fault, as a mean over the segments.
        reason: The explanation of the verdict.
        rpm: The refined shaft speed.
        stated_rpm: The shaft speed that the caller gave: for a range its middle, for a trace its mean.
        speed_basis: How `rpm` was determined.
        orders: The bearing's fault orders, or those that fit best if only `balls` was given.
        sample_rate: The recording's sample rate in Hz.
        channel: The name of the channel.
        seconds: The recording's duration.
        segments: The number of segments that were analyzed.
        evidence_seconds: The start and end of the segment from which `evidence` comes.
        evidence: The `Evidence` for each fault.
        curves: The curves of the report, if one was requested.
        error: Why the recording could not be diagnosed, or None.
        faults: Every fault that is present, beginning with the verdict. It is empty for any other verdict.
        severity: The RMS above 500 Hz without tones, in the signal's unit. It rises as damage grows.
        rms: The RMS without the mean, in the signal's unit.
        kurtosis: The fourth standardized moment, which is 3 for Gaussian noise.
        crest_factor: The greatest magnitude over the RMS.
        channel_verdicts: With `channel="all"`, each channel's verdict. The other fields describe `channel`.

    Examples:
        >>> Diagnosis("pump.wav", "outer").to_dict()["verdict"]
        'outer'
    """

    file: str
    verdict: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str = ""
    rpm: float = 0.0
    stated_rpm: float = 0.0
    speed_basis: str = ""
    orders: FaultOrders | None = None
    sample_rate: float = 0.0
    channel: str = ""
    seconds: float = 0.0
    segments: int = 0
    evidence_seconds: tuple[float, float] = (0.0, 0.0)
    evidence: dict[str, Evidence] = field(default_factory=dict, repr=False)
    curves: Curves | None = field(default=None, repr=False)
    error: str | None = None
    faults: list[str] = field(default_factory=list)
    severity: float = 0.0
    rms: float = 0.0
    kurtosis: float = 0.0
    crest_factor: float = 0.0
    channel_verdicts: dict[str, str] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, except `curves`, as JSON-serializable values."""
        fields = asdict(replace(self, curves=None))
        del fields["curves"]
        return fields | {"orders": self.orders and self.orders._asdict(), "scope": SCOPE}
