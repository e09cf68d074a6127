"""Our classifier for bearings that it was not trained on. docs/finetune.md explains the design."""

import keras
import numpy as np
from keras import layers

from bearing_zoo.errors import InputError
from bearing_zoo.layers import ModulationSpectra, NarrowbandEnvelopes, PooledEnvelopes, UnitRMS
from bearing_zoo.layers.comb_samples import CombSamples
from bearing_zoo.layers.order_lines import WINDOW_REVOLUTIONS, OrderLines
from bearing_zoo.layers.order_profiles import OrderProfiles
from bearing_zoo.models.blocks import HEAD_LAYER_NAME, Shape, assemble_classifier, create_window_input
from bearing_zoo.signal.demodulation import BLOCK_LENGTH
from bearing_zoo.signal.fault_orders import FAULTS

LOCATIONS = ("healthy", *FAULTS)
_EMBEDDING_SCALE = 1 / 32  # A head's L2 penalty then discourages what identifies one bearing.
_WIDTH = 32


def build_cyclic(input_shape: Shape, num_classes: int) -> keras.Model:
    """Build a linear head on an encoder of harmonic combs, and on fixed order profiles.

    The head's input starts with the encoder's embedding, followed by its probabilities of `LOCATIONS`.
    """
    if input_shape != (BLOCK_LENGTH, 1):
        raise InputError(
            f"it requires window_length={BLOCK_LENGTH} and num_channels=1. Received: {input_shape}."
        )
    windows = create_window_input(input_shape)
    signal = layers.Flatten(dtype="float32")(UnitRMS(name="unit_rms")(windows))
    lines = OrderLines(name="lines")(*ModulationSpectra()(PooledEnvelopes()(NarrowbandEnvelopes()(signal))))

    combs, context = CombSamples()(lines)
    shared = layers.Reshape((1, _WIDTH))(layers.Dense(_WIDTH, use_bias=False)(context))
    x = layers.ReLU()(layers.Add()([layers.Dense(_WIDTH)(combs), shared]))
    x = layers.GlobalMaxPooling1D()(layers.Dense(_WIDTH, "relu")(x))
    embedding = layers.Dense(_WIDTH, "relu", name="embedding")(layers.Concatenate()([x, context]))
    # Only pretraining fits this layer. Until then it favors no location.
    location_layer = layers.Dense(len(LOCATIONS), "softmax", kernel_initializer="zeros", name="locations")

    features = [layers.Rescaling(_EMBEDDING_SCALE)(embedding), location_layer(embedding)]
    features.append(OrderProfiles()(lines, signal))
    return assemble_classifier(windows, layers.Concatenate()(features), num_classes)


def get_location_weights(model: keras.Model) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernel and the bias that map the head's input to the encoder's logits of `LOCATIONS`."""
    kernel, bias = model.get_layer("locations").get_weights()
    feature_count = model.get_layer(HEAD_LAYER_NAME).kernel.shape[0]
    return np.pad(kernel / _EMBEDDING_SCALE, ((0, feature_count - len(kernel)), (0, 0))), bias


def compute_sample_rate(rpm: float) -> float:
    """Return the rate in Hz at which a window spans `WINDOW_REVOLUTIONS` at `rpm`."""
    return BLOCK_LENGTH / WINDOW_REVOLUTIONS * rpm / 60
