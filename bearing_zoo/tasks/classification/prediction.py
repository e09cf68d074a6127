"""A verdict for each recording, from all its windows."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from bearing_zoo.backend.runtime import InferenceModel
from bearing_zoo.errors import InputError
from bearing_zoo.io import batch
from bearing_zoo.io.reading import ChannelSelector, RecordingInput, load_for_model
from bearing_zoo.models.card import ModelCard
from bearing_zoo.models.registry import require_sample_rate
from bearing_zoo.presets import ModelSource
from bearing_zoo.signal.recording import Recording
from bearing_zoo.signal.windowing import iterate_window_blocks
from bearing_zoo.tasks.classification import advice
from bearing_zoo.tasks.classification.intermittent import find_hidden_windows, is_healthy_name
from bearing_zoo.tasks.inference_model import load_inference_model

if TYPE_CHECKING:
    import keras

UNFAMILIAR = "unfamiliar"
MIXED = "mixed"
_ADVICE_SAMPLES = 2**18  # The windows that explain an unfamiliar verdict have at least this many in all.


@dataclass(frozen=True)
class WindowPrediction:
    """The prediction for one window.

    Attributes:
        start: The start of the window in its recording, in seconds.
        verdict: The most probable class, or "unfamiliar".
        probabilities: The probability of each class.
        familiarity: From 0 to 1; below 0.5 the window is out of distribution. None if the card has no
            familiarity statistics.

    Examples:
        >>> WindowPrediction(0.0, "healthy", {"healthy": 0.9, "inner": 0.1}, 0.8).verdict
        'healthy'
    """

    start: float
    verdict: str
    probabilities: dict[str, float]
    familiarity: float | None


@dataclass(frozen=True)
class Prediction:
    """The prediction for one recording. If it failed in a batch, only `file` and `error` are set.

    Attributes:
        file: The source of the recording.
        verdict: A class name, "unfamiliar" or "mixed".
        probabilities: The mean probability of each class over all windows.
        agreement: The fraction of windows assigned to the verdict's class, or else to the most probable one.
        familiarity: The median over the windows; below 0.5 the recording is out of distribution.
        advice: The likely cause and remedy of an unfamiliar verdict, or the time of an intermittent fault.
        sample_rate: The rate of the recording in Hz, before resampling.
        channel: The channel that was read.
        window_count: The number of windows.
        windows: A `WindowPrediction` for each window, if `per_window` was set.
        error: The reason why the recording could not be classified.

    Examples:
        >>> Prediction("pump.wav", "healthy").to_dict()["verdict"]
        'healthy'
    """

    file: str
    verdict: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    agreement: float | None = None
    familiarity: float | None = None
    advice: str | None = None
    sample_rate: float | None = None
    channel: str | None = None
    window_count: int = 0
    windows: list[WindowPrediction] | None = field(default=None, repr=False)
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def predict(
    model: ModelSource,
    recordings: RecordingInput | Iterable[RecordingInput] = (),
    sample_rate: float | None = None,
    channel: ChannelSelector = None,
    *,
    manifest: str | PathLike[str] | None = None,
    scale: float = 1.0,
    per_window: bool = False,
    rpm: float | None = None,
) -> Prediction | list[Prediction]:
    """Classify recordings, and detect those that are out of the model's training distribution.

    Args:
        model: str, Path or keras.Model. A preset, a `.keras` file, an export or a loaded model.
        recordings: A file, an array or a `Recording`; or a batch: a directory or a list of any of these.
        sample_rate: float or None, default None. In Hz, for recordings that state no rate.
        channel: str, int, list or None, default None. The channel or channels to read, by name or index.
        manifest: str, Path or None, default None. A CSV file that lists further recordings.
        scale: float, default 1.0. The factor that converts the samples to the model's unit.
        per_window: bool, default False. Whether to include the prediction for each window.
        rpm: float or None, default None. The shaft speed of recordings whose manifest row states none. Only
            a model whose windows span a fixed number of revolutions uses it.

    Returns:
        A `Prediction` for one recording. For a batch, a list in which a failed recording has its `error` set.

    Raises:
        InputError: If the model or an option is invalid, or a single recording cannot be used.

    Examples:
        >>> noise = np.random.default_rng(0).normal(size=4096)
        >>> predict("spectral.cwru", noise, sample_rate=12_000).verdict
        'unfamiliar'
    """
    predictor = Predictor(model, sample_rate, channel, scale, per_window, rpm)
    inputs = batch.collect_inputs(recordings, manifest)
    return list(predictor.process_all(inputs)) if isinstance(inputs, list) else predictor.process_one(inputs)


class Predictor:
    """A model with the options of `predict`. It yields the results of a batch one at a time."""

    def __init__(
        self,
        model: ModelSource,
        sample_rate: float | None = None,
        channel: ChannelSelector = None,
        scale: float = 1.0,
        per_window: bool = False,
        rpm: float | None = None,
    ) -> None:
        if not (scale and math.isfinite(scale)):
            raise InputError(f"`scale` must be finite and nonzero. Received: {scale}.")
        if rpm is not None and not 0 < rpm < math.inf:
            raise InputError(f"`rpm` must be finite and positive. Received: {rpm}.")
        self.model = load_inference_model(model, "classification", _adapt_keras_model)
        metadata = self.model.metadata | {"window_length": self.model.metadata["window"]}
        self.card = ModelCard(**{x.name: metadata[x.name] for x in fields(ModelCard) if x.name in metadata})
        require_sample_rate(self.card)
        self.window_length, self.threshold = metadata["window"], metadata["familiarity_threshold"]
        self.sample_rate, self.scale, self.per_window, self.rpm = sample_rate, scale, per_window, rpm
        self.channel = self.card.channels if channel is None else channel

    def process_all(self, signals: Iterable[RecordingInput]) -> Iterator[Prediction]:
        """Predict every signal, expanding directories. A failed recording does not stop the batch."""
        return batch.process_batch(signals, self.process_one, Prediction)

    def process_one(self, signal: RecordingInput) -> Prediction:
        rpm = getattr(signal, "rpm", None) or self.rpm
        model_rate = self.card.get_sample_rate(rpm)
        recording = self._load_recording(signal, model_rate)
        probabilities, scores, sampled_windows = self._run_model(recording, model_rate)
        starts = np.arange(len(probabilities)) * self.window_length / model_rate

        mean = probabilities.mean(axis=0, dtype=np.float64)
        overall = self._create_window_prediction(0, mean, None if scores is None else np.median(scores))
        names, window_classes = self.card.class_names, probabilities.argmax(axis=1)
        verdict, verdict_class, message = overall.verdict, int(mean.argmax()), None
        if self._is_unfamiliar(scores):
            message = self._explain_unfamiliar(sampled_windows, recording)
        elif len(hidden := find_hidden_windows(window_classes, verdict_class, names)):
            other_class = int(np.bincount(window_classes[hidden]).argmax())
            if scores is not None and self._is_unfamiliar(scores[hidden]):
                verdict, other_name = UNFAMILIAR, UNFAMILIAR
            elif is_healthy_name(verdict):
                verdict, other_name, verdict_class = names[other_class], names[other_class], other_class
            else:
                verdict, other_name = MIXED, names[other_class]
            message = advice.describe_intermittent(other_name, overall.verdict, starts[hidden], len(starts))
        speed_message = None if rpm else advice.describe_assumed_speed(self.model.metadata)
        window_scores = [None] * len(starts) if scores is None else scores
        windows = map(self._create_window_prediction, starts, probabilities, window_scores)
        return Prediction(
            recording.source,
            verdict,
            overall.probabilities,
            agreement=float(np.mean(window_classes == verdict_class)),
            familiarity=overall.familiarity,
            advice=" ".join(filter(None, [speed_message, message])) or None,
            sample_rate=recording.sample_rate,
            channel=recording.channel,
            window_count=len(starts),
            windows=list(windows) if self.per_window else None,
        )

    def _load_recording(self, signal: RecordingInput, model_rate: float) -> Recording:
        if isinstance(signal, np.ndarray) and signal.shape[1:] == self.card.input_shape:
            if self.sample_rate != model_rate:
                raise InputError(
                    f"array: framed windows need sample_rate={model_rate:g}, the model's. "
                    "At another rate, pass the unframed signal."
                )
            columns = signal.reshape(-1, self.card.num_channels)
            return load_for_model(columns, model_rate, None, self.card.num_channels)
        return load_for_model(signal, self.sample_rate, self.channel, self.card.num_channels)

    def _run_model(self, recording: Recording, model_rate: float) -> tuple[np.ndarray, Any, np.ndarray]:
        """Return each window's probabilities and familiarity (or None), and an even sample of the windows."""
        stride = max(int(recording.seconds * model_rate) // _ADVICE_SAMPLES, 1)
        blocks = []
        for windows in iterate_window_blocks(recording, model_rate, self.window_length):
            windows = windows * np.float32(self.scale)
            blocks.append(self.model.run(windows=windows) | {"sample": windows[::stride].copy()})
        outputs = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        if not all(np.isfinite(x).all() for x in outputs.values()):
            raise InputError(
                f"{recording.source}: its values overflow the model. Check the unit and --scale."
            )
        return outputs["probabilities"], outputs.get("familiarity"), outputs["sample"]

    def _is_unfamiliar(self, scores: Any) -> bool:
        return scores is not None and np.median(scores) < self.threshold

    def _explain_unfamiliar(self, windows: np.ndarray, recording: Recording) -> str:
        scores = self.model.stages["window_scores"](windows=windows)["scores"]
        score, level_corrected_score, gain_db = np.median(scores, axis=0).tolist()
        if level_corrected_score < self.threshold:
            return advice.describe_spectrum_mismatch(recording.sample_rate, self.card)
        if score < self.threshold:
            return advice.describe_level_mismatch(gain_db, self.card, abs(self.scale))
        return advice.UNKNOWN_CLASS_ADVICE

    def _create_window_prediction(self, start: float, row: np.ndarray, score: Any) -> WindowPrediction:
        names, familiarity = self.card.class_names, None if score is None else float(score)
        verdict = (
            UNFAMILIAR if familiarity is not None and familiarity < self.threshold else names[row.argmax()]
        )
        return WindowPrediction(
            float(start), verdict, dict(zip(names, row.tolist(), strict=True)), familiarity
        )


def _adapt_keras_model(model: "keras.Model") -> InferenceModel:
    from bearing_zoo.tasks.classification.serving import create_inference_model  # Imports TensorFlow.

    return create_inference_model(model)
