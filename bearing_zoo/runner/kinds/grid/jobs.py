"""Worker code: trains a model, or a stack of models, and scores each for the runs that share it."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from bearing_zoo.datasets.protocols import WINDOW_LAYOUTS, PaperProtocol, Part, StrictProtocol, split_in_time
from bearing_zoo.datasets.provenance import create_provenance_entry
from bearing_zoo.errors import InputError
from bearing_zoo.models.card import update_card
from bearing_zoo.models.registry import create_model
from bearing_zoo.runner.experiment import Measurements
from bearing_zoo.runner.kinds.grid.data import RunData
from bearing_zoo.runner.settings import SKLEARN_BASELINES, Settings
from bearing_zoo.signal.augmentation import AUGMENTATIONS, Augmentation
from bearing_zoo.signal.noise import Noise
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.training.metrics import compute_confusion_matrix, compute_scores

if TYPE_CHECKING:
    import keras

    from bearing_zoo.training.state import TrainingResult

Predictor = Callable[[np.ndarray], np.ndarray]
_MAX_EMBEDDED_WINDOWS = 300


@dataclass(frozen=True, eq=False, kw_only=True)
class _DatasetProtocol(StrictProtocol):
    """The strict protocol on the parts of a data set's split."""

    data: RunData

    def get_class_signals(self, load: int, part: Part) -> list[tuple[np.ndarray, int]]:
        segments, class_names = self.data.split.parts[part] if self.data.split else [], self.data.class_names
        return [
            (s.resample_signal(self.data.sample_rate), class_names.index(s.parent.label)) for s in segments
        ]


class _TrainingJob:
    """Runs with equal training settings, and their data."""

    def __init__(self, runs: list[Settings], data: RunData) -> None:
        self.runs, self.data = runs, data
        self.settings = settings = runs[0].get_training_settings()
        source = (data.recordings, WINDOW_LAYOUTS[settings.windows], settings.train_load, settings.seed)
        length = settings.window_length
        self.protocol: StrictProtocol | PaperProtocol
        if data.split:
            self.protocol = _DatasetProtocol(*source, window_length=length, hop_length=length // 2, data=data)
        elif settings.protocol == "strict":
            self.protocol = StrictProtocol(*source, window_length=length)
        else:
            self.protocol = PaperProtocol(*source, settings.score_validation)
        train: Any
        train, self.validation = self.protocol.create_training_data(
            settings.test_noise, AUGMENTATIONS[settings.augmentation or "none"], settings.test_load
        )
        self.train = replace(train, count=settings.epoch_windows) if settings.epoch_windows else train

    def create_test_windows(self, run: Settings) -> LabeledWindows:
        part: Part = "validation" if run.score_validation else "test"
        return self.protocol.create_scoring_windows(run.test_noise, run.test_load, part)

    def score_runs(self, predict_labels: Predictor, **columns: Any) -> Measurements:
        columns["train_windows"] = len(self.train)
        rows = []
        for test in map(self.create_test_windows, self.runs):
            confusion = compute_confusion_matrix(test.y, predict_labels(test.x), len(self.data.class_names))
            rows.append(compute_scores(confusion) | columns | {"confusion": confusion.ravel().tolist()})
        return rows

    def score_network(self, result: "TrainingResult", forward: Predictor, **columns: Any) -> Measurements:
        return self.score_runs(
            lambda windows: forward(windows).argmax(axis=1),
            epochs=len(result.history["loss"]),
            train_seconds=result.seconds,
            dtype_policy=result.dtype_policy,
            **{f"epoch_{name}": values for name, values in result.history.items()} | columns,
        )

    def serialize_model(self, model: "keras.Model") -> bytes:
        """Return a `.keras` file whose card has what `predict`, `evaluate` and `export` need."""
        from bearing_zoo.models.familiarity import fit_familiarity

        settings, data = self.settings, self.data
        recordings = [recording for load in settings.loads for recording in data.recordings.get(load, [])]
        stops = [
            len(r.signal) if settings.protocol == "paper" else split_in_time(len(r.signal))["test"].start
            for r in recordings
        ]
        clean, _ = self.protocol.create_training_data(Noise(), Augmentation(), settings.test_load)
        windows = clean.sample_epoch(np.random.default_rng(settings.seed))
        update_card(
            model,
            sample_rate=data.sample_rate,
            familiarity=fit_familiarity(windows.x, windows.y),
            trained_on=data.split.create_records()
            if data.split
            else list(map(create_provenance_entry, recordings, stops)),
            training={
                "split": data.columns.get("split", f"The {settings.protocol} protocol."),
                "recipe": asdict(settings.training_config),
                "seed": settings.seed,
            },
        )
        with TemporaryDirectory() as directory:
            model.save(path := Path(directory, "model.keras"))
            return path.read_bytes()


def _embed_features(model: "keras.Model", test: LabeledWindows) -> list[float]:
    """Return x, y and the class index of a sample of windows, in a t-SNE embedding of the head's input."""
    from sklearn.manifold import TSNE

    from bearing_zoo.tasks.classification.transfer import create_feature_extractor

    indices = np.random.default_rng(0).permutation(len(test))[:_MAX_EMBEDDED_WINDOWS]
    extractor, batches = (
        create_feature_extractor(model),
        np.array_split(test.x[indices], -(-len(indices) // 50)),
    )
    features = np.concatenate([np.reshape(extractor(batch), (len(batch), -1)) for batch in batches])
    tsne = TSNE(perplexity=min(30, len(indices) / 4), init="random", max_iter=500, random_state=0)
    return np.column_stack([tsne.fit_transform(features), test.y[indices]]).ravel().tolist()


def _build_model(settings: Settings, data: RunData, seed: int) -> "keras.Model":
    shape: dict[str, Any] = {"window_length": settings.window_length, "num_channels": data.num_channels}
    if reserved := settings.options.keys() & {"name", "num_classes", "class_names", "seed", *shape}:
        raise InputError(
            f"`options` cannot set {min(reserved)!r}, which the experiment determines. Remove it."
        )
    return create_model(settings.model, class_names=data.class_names, seed=seed, **shape, **settings.options)


def check_model(settings: Settings, data: RunData) -> None:
    """Raise `InputError` if the model cannot be built for the data."""
    if settings.model not in SKLEARN_BASELINES:
        _build_model(settings, data, 0)
    elif settings.options:
        raise InputError(f"{settings.model} takes no `options`. Received: {settings.options}.")
    elif settings.model == "logistic_features":
        _build_model(replace(settings, model="mlp"), data, 0)  # It has the same feature layers.


def train_and_score(runs: list[Settings], data: RunData) -> Measurements:
    """Train one model for runs with equal training settings, and return a row for each run."""
    job = _TrainingJob(runs, data)
    settings, seed = job.settings, job.settings.seed
    if settings.model in SKLEARN_BASELINES:
        from bearing_zoo.runner.kinds.grid.sklearn_baselines import fit_baseline

        start_time = time.perf_counter()
        predict_labels = fit_baseline(
            settings.model, job.train.sample_epoch(np.random.default_rng([seed, 4])), seed
        )
        return job.score_runs(predict_labels, epochs=1, train_seconds=time.perf_counter() - start_time)

    from bearing_zoo.training.tensorflow_engine import acquire_engine
    from bearing_zoo.training.trainer import fit_model

    model = _build_model(settings, data, seed)
    result = fit_model(model, job.train, job.validation, settings.training_config, seed, settings.precision)
    with acquire_engine(model, result.dtype_policy, settings.batch_size) as engine:
        rows = job.score_network(result, engine.forward)
    for run, row in zip(runs, rows, strict=True):
        if run.embeds_features:
            row["tsne"] = _embed_features(model, job.create_test_windows(run))
    if kept_rows := [row for run, row in zip(runs, rows, strict=True) if run.keep_model]:
        kept_rows[0]["model_bytes"] = job.serialize_model(model)
    return rows


def train_and_score_stack(groups: list[tuple[list[Settings], RunData]]) -> Measurements:
    """Train the models of groups with one stack key together. Requires Keras's JAX backend."""
    (first, *_), first_data = groups[0]
    if first.model in SKLEARN_BASELINES:
        return [row for group in groups for row in train_and_score(*group)]

    import jax

    from bearing_zoo.training.jax_vmap.trainer import fit_stack
    from bearing_zoo.training.state import TrainingState

    jobs = [_TrainingJob(*group) for group in groups]
    states = [TrainingState(j.train, j.validation, j.settings.training_config, j.settings.seed) for j in jobs]
    get_model = cache(lambda seed: _build_model(first, first_data, seed))
    policy = "float32" if first.precision == "auto" else first.precision
    # Only the stack goes to the GPU, which would compile each small operation of the setup separately.
    with jax.default_device(jax.devices("cpu")[0]):
        try:
            results = fit_stack([get_model(job.settings.seed) for job in jobs], states, policy)
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            raise InputError(
                f"{len(jobs)} runs of {first.model} do not fit in memory. Lower --stack or --workers."
            ) from error
        pairs = zip(jobs, results, strict=True)
        return [row for job, result in pairs for row in job.score_network(*result, stack_size=len(jobs))]
