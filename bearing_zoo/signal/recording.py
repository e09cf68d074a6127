"""A vibration signal with its sample rate."""

import hashlib
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.signal.fault_orders import FaultOrders
from bearing_zoo.signal.resampling import resample_signal

_MAX_UPSAMPLING = 100
_MAX_DOWNSAMPLING = 2000


@dataclass(frozen=True, eq=False)
class Recording:
    """A vibration signal with its sample rate.

    Attributes:
        signal (numpy.ndarray): The float32 samples, of shape `(n,)`, or `(n, channels)` for several.
        sample_rate (float): The sample rate in Hz.
        channel (str): The channel's name in its file; for several, joined by commas. Defaults to "".
        source (str): The file's path, for messages and results. Defaults to "array".

    Examples:
        >>> recording = Recording(np.sin(np.arange(24_000, dtype="float32")), sample_rate=12_000)
        >>> recording.seconds
        2.0
    """

    signal: np.ndarray
    sample_rate: float
    channel: str = ""
    source: str = "array"

    @property
    def seconds(self) -> float:
        """The duration in seconds."""
        return len(self.signal) / self.sample_rate

    @property
    def num_channels(self) -> int:
        """The number of channels."""
        return self.signal.shape[1] if self.signal.ndim == 2 else 1

    def get_channel(self, index: int) -> "Recording":
        """Return one channel as a recording with a one-dimensional signal."""
        if self.signal.ndim == 1:
            return self
        names = self.channel.split(",")
        name = names[index] if len(names) == self.num_channels else str(index)
        return replace(self, signal=self.signal[:, index], channel=name)

    def compute_checksum(self) -> str:
        """Return the first 16 hexadecimal digits of the SHA-256 hash of the float32 samples."""
        return hashlib.sha256(np.ascontiguousarray(self.signal, "<f4").data).hexdigest()[:16]

    def resample(self, sample_rate: float) -> "Recording":
        """Resample with an anti-aliasing filter.

        Args:
            sample_rate (float): The new rate in Hz.

        Returns:
            A recording at `sample_rate`.

        Raises:
            InputError: If `sample_rate` is over 100 times, or under 1/2000 of, the current rate.

        Examples:
            >>> Recording(np.zeros(48_000, "float32"), 48_000).resample(12_000).signal.shape
            (12000,)
        """
        if not 1 / _MAX_DOWNSAMPLING <= sample_rate / self.sample_rate <= _MAX_UPSAMPLING:
            raise InputError(
                f"{self.source}: a sample rate of {self.sample_rate:g} Hz is too far from the required "
                f"{sample_rate:g} Hz to resample. Check the unit of the rate or of the time column."
            )
        ratio = Fraction(sample_rate / self.sample_rate).limit_denominator(_MAX_DOWNSAMPLING)
        if ratio == 1:
            return replace(self, sample_rate=sample_rate)
        signal = resample_signal(self.signal, ratio.numerator, ratio.denominator)
        return replace(self, signal=signal, sample_rate=sample_rate)


@dataclass(frozen=True, eq=False)
class LabeledRecording:
    """A recording with its class. Recordings of one `group` (a bearing, a machine) are never split."""

    recording: Recording
    label: str
    group: str | None = None
    rpm: float | None = None
    orders: FaultOrders | None = None
