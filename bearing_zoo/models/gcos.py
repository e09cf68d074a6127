"""GCOS-1DCNN-MLP-Cross-Attention and its ablations. docs/models.md gives our reading of the paper."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import keras
from keras import layers
from keras.regularizers import L2

from bearing_zoo.layers import BidirectionalCrossAttention, FrequencyFeatures, Standardize, TimeFeatures
from bearing_zoo.models.blocks import (
    Shape,
    apply_batch_norm,
    assemble_classifier,
    create_window_input,
    require_paper_shape,
)

WIDTH = 128
Fusion = Literal["attention", "sequence", "concatenate", "mlp", "cnn"]


def build_gcos(
    input_shape: Shape,
    num_classes: int,
    fusion: Fusion = "attention",
    bands: Sequence[str] = ("low", "mid", "high"),
) -> keras.Model:
    """`fusion` joins the branches or keeps one. `sequence` attends over the CNN's 128 time steps."""
    if fusion != "cnn":
        require_paper_shape(input_shape)
    windows = create_window_input(input_shape)
    match fusion:
        case "mlp":
            features = _apply_mlp_branch(windows, bands)
        case "cnn":
            features = _apply_cnn_branch(windows)
        case "concatenate":
            features = layers.Concatenate()([_apply_mlp_branch(windows, bands), _apply_cnn_branch(windows)])
        case "attention" | "sequence":
            branches = [
                _apply_mlp_branch(windows, bands),
                _apply_cnn_branch(windows, pooled=fusion == "attention"),
            ]
            fused = BidirectionalCrossAttention()([layers.Reshape((-1, WIDTH))(x) for x in branches])
            features = layers.Concatenate()([layers.GlobalMaxPooling1D()(x) for x in fused])
        case _:
            raise ValueError(f"`fusion` must be one of {get_args(Fusion)}. Received: {fusion}")
    return assemble_classifier(windows, features, num_classes)


def _apply_mlp_branch(windows: Any, bands: Sequence[str]) -> Any:
    """Table 1."""
    time = Standardize()(TimeFeatures()(windows))
    time = layers.Dropout(0.3)(layers.Dense(256, "swish", kernel_regularizer=L2(0.01))(time))
    frequency = Standardize()(FrequencyFeatures(bands)(windows))
    frequency = apply_batch_norm(layers.Dense(512, "swish", kernel_regularizer=L2(0.02))(frequency))
    frequency = layers.Dropout(0.4)(layers.Dense(256, "swish", kernel_regularizer=L2(0.01))(frequency))
    return layers.Dense(WIDTH, "swish")(layers.Concatenate()([time, frequency]))


def _apply_cnn_branch(windows: Any, pooled: bool = True) -> Any:
    """Table 2."""
    x = layers.Conv1D(128, 7, padding="same", activation="swish")(Standardize()(windows))
    x = layers.MaxPooling1D(4)(x)
    x = layers.Conv1D(128, 5, padding="same", activation="swish")(x)
    x = layers.Conv1D(64, 5, padding="same", activation="swish")(x)
    x = layers.MaxPooling1D(2)(x)
    return layers.Dense(WIDTH, "swish")(layers.GlobalMaxPooling1D()(x) if pooled else x)
