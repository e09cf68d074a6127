import numpy as np
import pytest

import bearing_zoo as bz
from bearing_zoo.backend.forward import predict_probabilities


@pytest.fixture(scope="module")
def model():
    return bz.create_model("wdcnn", 3, seed=0)


@pytest.mark.parametrize("window_count", [0, 1, 3, 33, 150])
def test_predict_probabilities_matches_model_call(model, window_count, monkeypatch):
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "2")
    windows = np.random.default_rng(0).standard_normal((150, 1024, 1), np.float32)
    np.testing.assert_allclose(
        predict_probabilities(model, windows[:window_count]), model(windows)[:window_count], atol=1e-5
    )
