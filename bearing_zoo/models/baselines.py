"""The baselines of the two papers. Only WDCNN is specified there; the others are our design."""

from typing import Any

import keras
from keras import layers

from bearing_zoo.layers import Standardize
from bearing_zoo.models.blocks import (
    Shape,
    apply_batch_norm,
    assemble_classifier,
    create_window_input,
    pad_windows,
)


def build_cnn_transformer(input_shape: Shape, num_classes: int) -> keras.Model:
    """Two convolutions make a token of every 32 samples, and two pre-norm encoder layers mix them."""
    windows = create_window_input(input_shape)
    x = _apply_conv_stem(windows)
    for _ in range(2):
        normalized = layers.LayerNormalization()(x)
        x = layers.Add()([x, layers.MultiHeadAttention(4, 16)(normalized, normalized)])
        hidden = layers.Dense(128, "relu")(layers.LayerNormalization()(x))
        x = layers.Add()([x, layers.Dropout(0.1)(layers.Dense(64)(hidden))])
    return assemble_classifier(windows, layers.GlobalAveragePooling1D()(x), num_classes)


def build_cnn_lstm(input_shape: Shape, num_classes: int) -> keras.Model:
    windows = create_window_input(input_shape)
    return assemble_classifier(windows, _apply_pooled_lstm(_apply_conv_stem(windows)), num_classes)


def build_lstm(input_shape: Shape, num_classes: int) -> keras.Model:
    """Reads frames of 32 samples: over 1,024 single samples an LSTM hardly learns."""
    windows = create_window_input(input_shape)
    padded = pad_windows(Standardize()(windows), -input_shape[0] % 32)
    frames = layers.Reshape((padded.shape[1] // 32, 32 * input_shape[1]))(padded)
    return assemble_classifier(windows, _apply_pooled_lstm(frames), num_classes)


def build_wdcnn(input_shape: Shape, num_classes: int) -> keras.Model:
    """Zhang et al. (2017)."""
    windows = create_window_input(input_shape)
    x = _apply_conv_block(Standardize()(windows), 16, 64, strides=16)
    for filters in (32, 64, 64):
        x = _apply_conv_block(x, filters, 3)
    x = layers.Flatten()(_apply_conv_block(x, 64, 3, padding="valid" if x.shape[1] > 2 else "same"))
    return assemble_classifier(windows, layers.ReLU()(apply_batch_norm(layers.Dense(100)(x))), num_classes)


def build_resnet(input_shape: Shape, num_classes: int) -> keras.Model:
    windows = create_window_input(input_shape)
    x = _apply_conv_block(Standardize()(windows), 16, 32, strides=4)
    for filters in (16, 32, 64):
        y = _apply_conv_block(x, filters, 3)
        y = apply_batch_norm(layers.Conv1D(filters, 3, padding="same")(y))
        x = layers.ReLU()(layers.Add()([y, layers.Conv1D(filters, 1, strides=2)(x)]))
    return assemble_classifier(windows, layers.GlobalAveragePooling1D()(x), num_classes)


def build_bp(input_shape: Shape, num_classes: int) -> keras.Model:
    """A back-propagation network: dense layers on the raw samples."""
    windows = create_window_input(input_shape)
    x = layers.Flatten()(Standardize()(windows))
    for units in (256, 128):
        x = layers.Dropout(0.2)(layers.ReLU()(apply_batch_norm(layers.Dense(units)(x))))
    return assemble_classifier(windows, x, num_classes)


def _apply_conv_block(x: Any, filters: int, kernel_size: int, strides: int = 1, padding: str = "same") -> Any:
    x = apply_batch_norm(layers.Conv1D(filters, kernel_size, strides, padding)(x))
    return layers.MaxPooling1D(2, padding="same" if x.shape[1] % 2 else "valid")(layers.ReLU()(x))


def _apply_conv_stem(windows: Any) -> Any:
    return _apply_conv_block(_apply_conv_block(Standardize()(windows), 32, 64, strides=8), 64, 3)


def _apply_pooled_lstm(sequence: Any) -> Any:
    states = layers.LSTM(64, return_sequences=True)(sequence)
    return layers.Dropout(0.2)(layers.GlobalAveragePooling1D()(states))
