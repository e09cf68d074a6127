"""Training runs with plain Keras `fit`: `peer_keras.py MODEL BACKEND DTYPE RUN.npz...`."""

import os
import sys

import numpy as np


def train_runs(name: str, backend: str, dtype: str, *paths: str) -> None:
    os.environ["KERAS_BACKEND"] = backend
    import keras

    import bearing_zoo as bz

    keras.config.set_dtype_policy("float32" if dtype == "float32" else f"mixed_{dtype}")
    model = bz.create_model(name)  # One model serves all runs, so that it is traced once.
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.optimizer.build(model.trainable_variables)
    initial_state = [
        (variable, variable.numpy()) for variable in (*model.weights, *model.optimizer.variables)
    ]
    for data in map(np.load, paths):
        for variable, value in initial_state:
            variable.assign(value)
        epochs, steps = data["learning_rates"].shape
        rows = np.resize(np.arange(len(data["train_y"])), 32 * steps)  # A short batch would be traced again.
        validation = (data["val_x"], data["val_y"]) if len(data["val_y"]) else None
        model.fit(data["train_x"][rows], data["train_y"][rows], 32, epochs, 0, validation_data=validation)
        model.predict(data["test_x"], verbose=0)


if __name__ == "__main__":
    train_runs(*sys.argv[1:])
