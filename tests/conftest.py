import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import bearing_zoo as bz
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.models.card import update_card
from bearing_zoo.signal.windowing import LabeledWindows, frame_signal

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
gc.set_threshold(50_000, 20, 100)  # Tracing allocates many objects: collection took a fifth of its time.

SLOW_TEST_FILES = ("test_pipeline.py", "test_docs.py", "test_jax_vmap.py", "test_registry.py")


def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that the parallel workers finish together."""
    items.sort(key=lambda item: item.path.name not in SLOW_TEST_FILES)


@pytest.fixture(scope="session", autouse=True)
def isolate_graph_cache(tmp_path_factory):
    os.environ["BEARING_ZOO_CACHE"] = str(tmp_path_factory.mktemp("graph_cache"))


@pytest.fixture(scope="module")
def in_process_workers():
    """Execute jobs in one thread of the test process, which has already imported TensorFlow."""
    from bearing_zoo.runner import workers

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(workers, "_start_local_pool", lambda count, on_jax: ThreadPoolExecutor(1))
        yield


@pytest.fixture(scope="session")
def rig():
    """`rig("cwru")` is the directory of that rig's real recordings. Without it, the test is skipped."""

    def get_directory(name):
        root = os.environ.get("BEARING_ZOO_DATA")
        if not root or not Path(root, name).is_dir():
            pytest.skip(f"needs real recordings: set BEARING_ZOO_DATA to a directory that contains {name}/")
        return Path(root, name)

    return get_directory


@pytest.fixture(scope="session")
def tones():
    """Windows of three classes that any model can learn: tones of three frequencies and amplitudes."""
    rng = np.random.default_rng(0)

    def generate_windows(count):
        y = np.arange(count) % 3
        phase = np.arange(1024) * (0.3 + 0.6 * y[:, None]) + rng.uniform(0, 7, (count, 1))
        x = (1 + y[:, None]) * np.sin(phase) + rng.normal(0, 0.3, phase.shape)
        return LabeledWindows(x[:, :, None].astype("float32"), y)

    return SimpleNamespace(train=generate_windows(96), test=generate_windows(30))


LABELS = ["healthy", "inner_007", "outer_014"]


@pytest.fixture(scope="session")
def rig_windows():
    return LabeledWindows.concatenate(
        [(frame_signal(simulate_rig_recording(label, 0).signal)[:20], i) for i, label in enumerate(LABELS)]
    )


@pytest.fixture(scope="session")
def create_model_with_card(rig_windows):
    """Return a function that builds a named model with a trained model's card, and perturbed weights."""
    from bearing_zoo.models.familiarity import fit_familiarity  # Imports Keras.

    familiarity = fit_familiarity(rig_windows.x, rig_windows.y)

    def create_model(name):
        model = bz.create_model(name, class_names=LABELS, seed=0)
        rng = np.random.default_rng(0)
        model.set_weights([w + rng.uniform(-0.02, 0.02, w.shape) for w in model.get_weights()])
        update_card(model, sample_rate=12_000, unit="g", familiarity=familiarity)
        return model

    return create_model
