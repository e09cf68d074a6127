import numpy as np
import pytest
from numpy.testing import assert_allclose

import bearing_zoo as bz
from bearing_zoo.layers import GAFEncoder

WINDOWS = np.random.default_rng(0).normal(size=(2, 1024, 1)).astype("float32")


@pytest.mark.parametrize(
    ("rows", "reduction", "selection"), [(2, "first_half", np.s_[0]), (512, "decimate", np.s_[:, 0])]
)
def test_gaf_encoder_returns_first_row_or_column_of_gram_product(rows, reduction, selection):
    for window, output in zip(WINDOWS, np.asarray(GAFEncoder(rows, reduction)(WINDOWS)), strict=True):
        x = window.reshape(rows, -1).astype(float)
        expected = ((x @ x.T) @ x @ (x.T @ x))[selection]
        assert_allclose(output[:, 0], expected / np.sqrt(np.mean(expected**2)), atol=1e-4)


def test_first_row_reading_has_shapes_of_paper_table():
    model = bz.create_model("gmnr", fold=2, reduction="first_half")
    encoder, convolution = (
        next(layer for layer in model.layers if type(layer).__name__ == name)
        for name in ("GAFEncoder", "Conv2D")
    )
    assert encoder.output.shape == (None, 512, 1)
    assert convolution.count_params() == 160


def test_reduction_without_gram_survives_saving(tmp_path):
    model = bz.create_model("gmnr", gram=False, magru=False, reduction="decimate", seed=0)
    bz.save_model(model, tmp_path / "model.keras")
    changed = WINDOWS.copy()
    changed[:, 1::2] = 0
    assert_allclose(bz.load_model(tmp_path / "model.keras")(changed), model(WINDOWS), atol=1e-6)
