"""From a raw signal to its envelope spectra, on an axis of shaft orders."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bearing_zoo.layers.float32_layer import Float32Layer
from bearing_zoo.layers.order_grid import ORDERS, compute_line_width

BLOCK_COUNT = 64
BANDS = ((4, 64), (48, 64), (32, 48), (24, 40), (16, 32), (8, 16), (4, 8), (1, 4))  # In blocks, to Nyquist.
VIEW_COUNT = 1 + 2 * len(BANDS)
WHITENED_VIEWS = slice(2, None, 2)  # The views of the whitened bands.
_OVERSAMPLING = 2  # Spectra are computed at twice their resolution, so that no line falls between bins.


@keras.saving.register_keras_serializable("bearing_zoo")
class EnvelopeSpectra(Float32Layer):
    """Power spectra of a signal and of its envelopes, each with its local noise floor.

    View 0 is the signal's own spectrum. Each of `BANDS` follows twice: its envelope as recorded, then its
    log envelope after the spectrum is whitened and its tones are attenuated. Two tones beat in the first
    alone, while impacts show in both. Envelopes are relative to their mean, so the unit does not matter.

    Takes `signal` (batch, samples) of at least 512 samples, `sample_rate` (batch,) and `rpm` (batch,).
    Returns power over floor and the floor per order, both (batch, len(ORDERS), VIEW_COUNT), and the number
    of revolutions used (batch,).

    Examples:
        >>> signal = np.random.default_rng(0).normal(size=(1, 12_288))
        >>> ratio, floor, revolutions = EnvelopeSpectra()(signal, np.array([12_288.0]), np.array([1800.0]))
        >>> ratio.shape[-1], float(revolutions[0])
        (17, 30.0)
    """

    def call(self, signal: Any, sample_rate: Any, rpm: Any) -> tuple[Any, Any, Any]:
        signal = _standardize_signal(signal[:, : _compute_fft_length(ops.shape(signal)[1])])
        length = ops.shape(signal)[1]
        revolutions = ops.cast(length, "float32") * rpm / (60 * sample_rate)
        bins = ops.cast(_OVERSAMPLING * (ops.max(revolutions) * (ORDERS[-1] + 2) + 32), "int32")

        real, imag = ops.rfft(signal * _create_taper(length, 0.0, 0.02), _OVERSAMPLING * length)
        signal_power = _compute_power(real, imag, bins) / ops.cast(length, "float32")
        shape = (-1, 1, BLOCK_COUNT, length // (2 * BLOCK_COUNT))
        real, imag = (ops.reshape(part[:, :-1:_OVERSAMPLING], shape) for part in (real, imag))
        gain = _compute_whitening_gain(real**2 + imag**2)
        real, imag = (ops.concatenate([part, part * gain], axis=1) for part in (real, imag))
        # A band 100 dB below the signal holds only rounding errors, which follow the strongest tone.
        min_power = ops.stack([1e-10 * ops.cast(length, "float32"), 1e-2])[:, None]
        powers = [
            _compute_envelope_power(real[:, :, a:b], imag[:, :, a:b], bins, min_power) for a, b in BANDS
        ]
        power = ops.concatenate([signal_power[:, None], *powers], axis=1)
        return (*_resample_to_orders(power, revolutions, length), revolutions)

    def compute_output_shape(self, signal_shape: tuple, **_: tuple) -> tuple:  # type: ignore[override]
        batch = signal_shape[0]
        return (batch, len(ORDERS), VIEW_COUNT), (batch, len(ORDERS), VIEW_COUNT), (batch,)


def _compute_fft_length(length: Any) -> Any:
    """Drop at most 6 % of a long signal, to leave a length with small prime factors."""
    exponent = ops.maximum(ops.floor(ops.log2(ops.cast(length, "float32"))) - 4, 7.0)
    unit = ops.cast(ops.round(2**exponent), "int32")
    return length // unit * unit


def _standardize_signal(signal: Any) -> Any:
    signal = signal - ops.mean(signal, axis=1, keepdims=True)
    signal = ops.divide_no_nan(signal, ops.max(ops.abs(signal), axis=1, keepdims=True))
    return ops.divide_no_nan(signal, ops.std(signal, axis=1, keepdims=True))


def _create_taper(length: Any, start: float, end: float) -> Any:
    """Return a window that rises smoothly between these fractions of its length from either end."""
    position = (ops.cast(ops.arange(length), "float32") + 0.5) / ops.cast(length, "float32")
    rise = ops.clip((0.5 - ops.abs(position - 0.5) - start) / (end - start), 0.0, 1.0)
    return rise * rise * (3 - 2 * rise)


def _resize_last_axis(values: Any, length: Any) -> Any:
    """Truncate the last axis to `length`, or extend it with zeros."""
    values = values[..., :length]
    zeros = ops.zeros((*ops.shape(values)[:-1], length - ops.shape(values)[-1]))
    return ops.concatenate([values, zeros], axis=-1)


def _compute_whitening_gain(power: Any) -> Any:
    """Return the gain that equalizes the blocks, and limits each bin to 8 dB above its block's floor."""
    power = power + 1e-8 * ops.mean(power, axis=(2, 3), keepdims=True) + 1e-20  # Rounding is not signal.
    floor = ops.exp(ops.mean(ops.log(power), axis=-1, keepdims=True))
    return ops.rsqrt(ops.maximum(power, 6 * floor))


def _compute_envelope_power(real: Any, imag: Any, bins: Any, min_power: Any) -> Any:
    """Return the envelope spectra of one band, as squared modulation depth per bin: (batch, 2, bins)."""
    width = real.shape[2] * ops.shape(real)[3]
    length = ops.where(width > 2 * bins, width, 2 * width)  # A narrow band's envelope would alias.
    # The forward transform gives the envelope reversed in time, which has the same power spectrum.
    real, imag = ops.fft(
        tuple(_resize_last_axis(ops.reshape(p, (-1, 2, width)), length) for p in (real, imag))
    )
    squared = real**2 + imag**2
    squared /= ops.maximum(ops.mean(squared, axis=-1, keepdims=True), min_power * ops.cast(width, "float32"))
    envelope = ops.stack([ops.sqrt(squared[:, 0]), ops.log(squared[:, 1] + 0.3) / 1.4], axis=1)
    window = _create_taper(length, 0.02, 0.1)
    window = window / ops.sum(window)
    envelope = envelope - ops.sum(envelope * window, axis=-1, keepdims=True)
    real, imag = ops.rfft(envelope * window, _OVERSAMPLING * length)
    return _compute_power(real, imag, bins)


def _compute_power(real: Any, imag: Any, bins: Any) -> Any:
    return _resize_last_axis(real[..., :bins] ** 2 + imag[..., :bins] ** 2, bins)


def _resample_to_orders(power: Any, revolutions: Any, length: Any) -> tuple[Any, Any]:
    """Average (batch, view, bin) around each of `ORDERS`. The floor is a geometric mean, robust to lines."""
    blocks = np.float32(np.repeat([high - low for low, high in BANDS], 2))
    noise_floor = (
        0.27 * 2 * BLOCK_COUNT / (blocks * ops.cast(length, "float32"))
    )  # An envelope's floor in noise.
    min_power = ops.concatenate([np.array([1e-6], "float32"), 0.05 * noise_floor])
    power = ops.transpose(power, (0, 2, 1))
    revolutions = revolutions[:, None]
    per_order = _OVERSAMPLING * revolutions
    centers = ORDERS * per_order
    floor_widths = ops.maximum(1.5 * per_order, 32.0 * _OVERSAMPLING)
    floor = min_power * ops.exp(
        _compute_running_mean(ops.log(power / min_power + 1), centers, floor_widths) + 0.45
    )
    line_widths = compute_line_width(ORDERS, revolutions) * per_order
    ratio = (
        _compute_running_mean(ops.minimum(power / min_power, 1e5), centers, line_widths) * min_power / floor
    )
    return ratio, floor * revolutions[..., None]


def _compute_running_mean(values: Any, centers: Any, widths: Any) -> Any:
    """Return the means of `values` (batch, bin, view) over intervals with fractional bounds."""
    batch, bins, views = ops.shape(values)
    values = ops.reshape(values, (-1, views))
    # In single precision, a weak bin after strong ones would vanish from the sums.
    sums = ops.cumsum(ops.cast(values, "float64"), axis=0, dtype="float64")
    ends = ops.stack([ops.maximum(centers - widths / 2, 0.0), centers + widths / 2]) + 0.5
    rows = ops.cast(ends, "int32") + ops.arange(batch, dtype="int32")[:, None] * bins
    partial_sums = ops.take(sums, rows, axis=0)
    total = ops.cast(partial_sums[1] - partial_sums[0], "float32")
    excess = ops.take(values, rows, axis=0) * (1 - ends + ops.floor(ends))[..., None]
    return (total - excess[1] + excess[0]) / (ends[1] - ends[0])[..., None]
