import numpy as np
import pytest

from bearing_zoo.layers import Standardize


@pytest.mark.parametrize("batch_size", [1, 7])
def test_training_accumulates_the_statistics_of_all_batches(batch_size):
    rng = np.random.default_rng(0)
    data = np.sort(rng.normal(3, 1, (21, 4)) * [1e-6, 1, 1e20, 0], axis=0).astype("float32")
    layer = Standardize()
    for start in range(0, len(data), batch_size):
        layer(data[start : start + batch_size], training=True)
    layer(5 * data)
    np.testing.assert_allclose(layer.mean, data.mean(axis=0), rtol=1e-4)
    np.testing.assert_allclose(layer.deviation, [*data.std(axis=0, dtype="float64")[:3], 1], rtol=1e-4)


@pytest.mark.parametrize("source", ["adapt", "training", "two stored variables"])
def test_final_statistics_are_not_changed_by_training(source):
    data, layer = np.random.default_rng(0).standard_normal((4096, 2), "float32"), Standardize()
    layer.build(data.shape)
    if source == "adapt":
        layer.adapt(data[:10])
    elif source == "training":
        layer(data, training=True)
    else:
        layer.load_own_variables({"0": np.zeros(2), "1": np.ones(2)})
    layer.trainable = True
    expected = layer(5 + data)
    np.testing.assert_array_equal(layer(5 + data, training=True), expected)
