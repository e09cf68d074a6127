"""The layer that carries a model's card inside its `.keras` file."""

from typing import Any

import keras

from bearing_zoo.layers.float32_layer import Float32Layer


@keras.saving.register_keras_serializable("bearing_zoo")
class Metadata(Float32Layer):
    """An identity layer that stores a JSON string in the model's configuration.

    Args:
        card: str, default "{}". The model card as JSON.

    Examples:
        >>> Metadata('{"sample_rate": 12000}').card
        '{"sample_rate": 12000}'
    """

    def __init__(self, card: str = "{}", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.card = card

    def call(self, inputs: Any) -> Any:
        return inputs
