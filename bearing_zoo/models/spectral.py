"""Our own small classifier for noisy windows. docs/models.md explains the design."""

import math
from typing import Any

import keras
from keras import layers, ops

from bearing_zoo.layers import BandEnvelopes, Despike, LogSpectrum, SpeedTemplates, UnitRMS
from bearing_zoo.models.blocks import (
    Shape,
    apply_batch_norm,
    assemble_classifier,
    create_window_input,
    pad_windows,
)


def build_spectral(input_shape: Shape, num_classes: int) -> keras.Model:
    """Concatenate three branches for each channel: spectral lines, resonances and the impact pattern."""
    windows, (length, channel_count) = create_window_input(input_shape), input_shape
    channels = ops.split(windows, channel_count, axis=2) if channel_count > 1 else [windows]
    # The DFT needs a square length, and the resonance branch a multiple of 128.
    padded_length = 256 * max(math.ceil(math.sqrt(length) / 16), 2) ** 2
    branches = [branch for x in channels for branch in _apply_branches(x, padded_length - length)]
    features = layers.Dense(96, use_bias=False)(layers.Concatenate()(branches))
    return assemble_classifier(windows, _normalize_and_activate(features), num_classes)


def _apply_branches(channel: Any, padding: int) -> list[Any]:
    x = pad_windows(UnitRMS()(Despike()(UnitRMS()(channel))), padding)
    spectrum = LogSpectrum()(x)
    lines = apply_batch_norm(SpeedTemplates()(spectrum))
    smooth = layers.Reshape((128, x.shape[1] // 128))(spectrum)
    smooth = layers.GlobalAveragePooling1D("channels_first")(smooth)
    resonances = _normalize_and_activate(layers.Dense(32, use_bias=False)(smooth))
    impacts = _normalize_and_activate(layers.Conv1D(48, 5, strides=2, use_bias=False)(BandEnvelopes()(x)))
    impacts = _normalize_and_activate(layers.Conv1D(32, 7, use_bias=False)(impacts))
    return [lines, resonances, layers.GlobalAveragePooling1D()(impacts)]


def _normalize_and_activate(x: Any) -> Any:
    return layers.ReLU()(apply_batch_norm(x))
