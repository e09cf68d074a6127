import pytest
import tensorflow as tf

import bearing_zoo as bz
from bearing_zoo.backend.precision import resolve_precision


@pytest.mark.parametrize(("major", "policy"), [(6, "float32"), (7, "mixed_float16"), (9, "mixed_bfloat16")])
def test_resolve_precision_follows_gpu_compute_capability(monkeypatch, major, policy):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda device_type: ["gpu"])
    monkeypatch.setattr(
        tf.config.experimental, "get_device_details", lambda gpu: {"compute_capability": (major, 0)}
    )
    assert resolve_precision("auto", bz.create_model("bp")) == policy
