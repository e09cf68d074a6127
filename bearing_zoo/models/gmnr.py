"""GMNR-ResNet-CABA-MAGRU and its ablations. docs/models.md gives our reading of the paper."""

from typing import Any

import keras
from keras import layers, ops

from bearing_zoo.layers import CABA, CBAM, ECA, GAFEncoder, SeqAttention, SqueezeExcite, UnitRMS
from bearing_zoo.models.blocks import (
    Shape,
    apply_batch_norm,
    assemble_classifier,
    create_window_input,
    require_paper_shape,
)
from bearing_zoo.signal.windowing import WINDOW_LENGTH

REDUCTIONS = ("first_half", "decimate", "pairs")
ATTENTIONS = {"caba": CABA, "cbam": CBAM, "se": SqueezeExcite, "eca": ECA, "none": None}


def build_gmnr(
    input_shape: Shape,
    num_classes: int,
    gram: bool = True,
    attention: str = "caba",
    resnet: bool = True,
    magru: bool = True,
    loudness: bool = False,
    fold: int = 32,
    reduction: str = "pairs",
    dropout: float = 0.1,
) -> keras.Model:
    """Each switch removes one part, as in Table 5. `attention` swaps CABA, as in Table 4.

    With `loudness`, each window gets its RMS back after the Gram step, which scales it to one.
    `fold` is the number of rows of the Gram step's matrix. `reduction` maps 1,024 samples to 512 steps:
    `first_half` and `decimate` as in `GAFEncoder`, and `pairs` by moving adjacent samples to a second axis.
    """
    if attention not in ATTENTIONS:
        raise ValueError(f"`attention` must be one of {list(ATTENTIONS)}. Received: {attention}")
    if not (resnet or magru):
        raise ValueError("One branch must remain. Received: resnet=False, magru=False")
    if reduction not in REDUCTIONS:
        raise ValueError(f"`reduction` must be one of {list(REDUCTIONS)}. Received: {reduction}")
    require_paper_shape(input_shape)
    windows = create_window_input(input_shape)
    if gram:
        x = GAFEncoder(fold, None if reduction == "pairs" else reduction)(windows)
    elif reduction == "pairs":
        x = UnitRMS()(windows)
    else:
        x = UnitRMS()(windows[:, : WINDOW_LENGTH // 2] if reduction == "first_half" else windows[:, ::2])
    if loudness:
        x = x * ops.sqrt(ops.mean(ops.square(windows), axis=1, keepdims=True))
    x = layers.Conv2D(16, 3, strides=(1, 2), padding="same")(layers.Reshape((WINDOW_LENGTH // 2, -1, 1))(x))
    stem = layers.MaxPooling1D(2)(apply_batch_norm(layers.Reshape((WINDOW_LENGTH // 2, 16))(x)))
    branches = []
    if resnet:
        x = layers.MaxPooling1D(2)(_apply_residual_block(stem, 16, attention, dropout))
        branches.append(layers.GlobalAveragePooling1D()(_apply_residual_block(x, 32, attention, dropout)))
    if magru:
        states = layers.Bidirectional(layers.GRU(16, return_sequences=True))(stem)
        branches.append(SeqAttention()(layers.Dropout(dropout)(states)))
    features = layers.Concatenate()(branches) if len(branches) > 1 else branches[0]
    return assemble_classifier(windows, layers.Dropout(dropout)(features), num_classes)


def _apply_residual_block(x: Any, filters: int, attention: str, dropout: float) -> Any:
    def apply_attention(x: Any) -> Any:
        return layer_class()(x) if (layer_class := ATTENTIONS[attention]) else x

    y = layers.LeakyReLU()(apply_batch_norm(layers.Conv1D(filters, 3, padding="same")(x)))
    y = apply_batch_norm(
        layers.Conv1D(filters, 3, padding="same")(layers.Dropout(dropout)(apply_attention(y)))
    )
    shortcut = x if x.shape[-1] == filters else layers.Conv1D(filters, 1)(x)
    return apply_attention(layers.LeakyReLU()(layers.Add()([y, shortcut])))
