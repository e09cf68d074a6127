"""The settings of one run of a grid, their constraints, and the digests that identify them."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from bearing_zoo.backend.policies import Precision
from bearing_zoo.models.registry import MIN_WINDOW_LENGTH, REGISTRY, list_models
from bearing_zoo.runner.store import compute_digest
from bearing_zoo.signal.augmentation import AUGMENTATIONS
from bearing_zoo.signal.noise import Noise
from bearing_zoo.signal.windowing import WINDOW_LENGTH
from bearing_zoo.training.config import TrainingConfig

_Scalar = str | int | float
Load = Literal[0, 1, 2, 3]
SKLEARN_BASELINES = ("lda", "minirocket", "logistic_features")
_DATA_SETTINGS = ("dataset", "test_dataset", "subset", "select", "test_select", "classes")
DATASET_SETTINGS = (*_DATA_SETTINGS, "hold_out", "test_values", "sample_rate")
_OUTPUT_SETTINGS = ("keep_model", "embeds_features")  # They do not affect the scores.
_UNHASHED_DEFAULTS = (("window_length", WINDOW_LENGTH), ("hold_out", "auto"))


def list_grid_models() -> list[str]:
    """List the window classifiers, except those whose own trainer would ignore `Settings`."""
    return [name for name in list_models("classification") if not REGISTRY[name].trainer]


@dataclass(frozen=True)
class Settings(TrainingConfig):
    """The keys of an experiment file. docs/experiments.md explains each.

    `noise` is in the training data too, unless there is an `augmentation`, or `train_noise` replaces it.
    """

    model: str = "gcos"
    options: dict[str, Any] = field(default_factory=dict)
    protocol: Literal["paper", "strict"] = "strict"
    windows: Literal["gcos", "gmnr"] = "gmnr"
    train_load: Load = 0
    test_load: Load = 0
    noise: Literal["none", "gaussian", "pink", "impulse"] = "none"
    snr_db: float | None = None
    impulse_probability: float | None = None
    impulse_strength: float | None = None
    train_noise: Literal["gaussian"] | None = None
    augmentation: str | None = None
    precision: Precision = "auto"
    score_validation: bool = False
    dataset: str | None = None
    test_dataset: str | None = None
    subset: str | None = None
    select: dict[str, _Scalar | list[_Scalar]] = field(default_factory=dict)
    test_select: dict[str, _Scalar | list[_Scalar]] = field(default_factory=dict)
    classes: Literal["location"] | None = None
    hold_out: Literal["auto", "bearing", "bearing_model", "condition", "time"] = "auto"
    test_values: list[str | int] | None = None
    sample_rate: Annotated[float, Field(gt=0, le=1e7)] | None = None
    window_length: Annotated[int, Field(ge=MIN_WINDOW_LENGTH)] = WINDOW_LENGTH
    epoch_windows: PositiveInt | None = None
    keep_model: bool = False
    # The runner sets the remaining fields.
    embeds_features: bool = False
    builder_digest: str | None = None
    seed: int = 0

    def compute_data_id(self) -> str:
        """Runs with equal data IDs read the same recordings."""
        return compute_digest([self.loads, *(getattr(self, name) for name in _DATA_SETTINGS)])

    @property
    def test_noise(self) -> Noise:
        return Noise(self.noise, self.snr_db, self.impulse_probability, self.impulse_strength)

    @property
    def training_config(self) -> TrainingConfig:
        return TrainingConfig(**{f.name: getattr(self, f.name) for f in fields(TrainingConfig)})

    @property
    def loads(self) -> list[int]:
        return sorted({self.train_load, self.test_load})

    def get_training_settings(self) -> "Settings":
        """Return these settings without those that affect only the test."""
        settings = replace(self, noise=self.train_noise or self.noise, train_noise=None)
        if self.augmentation:
            settings = replace(
                settings, noise="none", snr_db=None, impulse_probability=None, impulse_strength=None
            )
        validates_at_test_load = (self.protocol, self.windows) == ("paper", "gcos")
        return settings if validates_at_test_load else replace(settings, test_load=self.train_load)

    def compute_training_id(self) -> str:
        """Runs with equal training IDs share one trained model."""
        return self.get_training_settings().compute_id()

    def compute_stack_key(self) -> str:
        """Runs with equal keys have one graph and equal window counts, so they can be trained as a stack."""
        s = self.get_training_settings()
        sizes = [s.protocol, s.windows, s.score_validation, s.loads == [s.train_load], s.batch_size, s.epochs]
        inputs = [s.window_length, s.epoch_windows, s.dataset and s.compute_data_id()]
        return compute_digest([s.model, s.options, s.precision, *sizes, *inputs])

    def compute_id(self) -> str:
        """Return a hash of the truthy settings and of the model's recipe version."""
        values = {name: value for name, value in asdict(self).items() if value or name == "snr_db"}
        values = {
            k: v for k, v in values.items() if k not in _OUTPUT_SETTINGS and (k, v) not in _UNHASHED_DEFAULTS
        }
        values["recipe_version"] = REGISTRY[self.model].recipe_version if self.model in REGISTRY else 1
        if self.augmentation:
            values["augmentation"] = {k: v for k, v in asdict(AUGMENTATIONS[self.augmentation]).items() if v}
        return compute_digest(values)

    def find_violation(self) -> str | None:
        """Return the message of the first constraint that these settings violate."""
        models = [*list_grid_models(), *SKLEARN_BASELINES]
        impulse = [self.impulse_probability, self.impulse_strength]
        is_gmnr_paper = (self.protocol, self.windows) == ("paper", "gmnr")
        constraints = {
            f"`model` must be module:function or one of {', '.join(models)}. Received: {self.model!r}": (
                self.model in models or ":" in self.model
            ),
            "a `dataset` is always split strictly, and has no `train_load` or `test_load`; use `hold_out`": (
                not self.dataset or (self.protocol == "strict" and self.loads == [0])
            ),
            "`test_select` requires `test_dataset`": bool(self.test_dataset) or not self.test_select,
            f"the paper protocol fixes `epoch_windows`, and `window_length` at {WINDOW_LENGTH}": (
                self.protocol == "strict" or (self.window_length == WINDOW_LENGTH and not self.epoch_windows)
            ),
            "`epochs`, `batch_size`, `learning_rate` and `patience` must be positive": all(
                value is None or value > 0
                for value in (self.epochs, self.batch_size, self.learning_rate, self.patience)
            ),
            "set `snr_db`, from -100 to 100, with gaussian or pink `noise`, and only then": (
                (self.snr_db is not None) == (self.noise in ("gaussian", "pink"))
                and abs(self.snr_db or 0) <= 100
            ),
            "set `impulse_probability` (0 to 1) and `impulse_strength` with impulse `noise`, and only then": (
                all(impulse) and 0 < (impulse[0] or 0) <= 1 if self.noise == "impulse" else not any(impulse)
            ),
            "`train_noise` requires `snr_db`": not self.train_noise or self.snr_db is not None,
            f"`augmentation` must be one of {', '.join(AUGMENTATIONS)}, under the strict protocol": (
                not self.augmentation or (self.augmentation in AUGMENTATIONS and self.protocol == "strict")
            ),
            "the gmnr paper has no validation windows for `patience`, `restore_best` or a plateau": (
                not is_gmnr_paper
                or self.score_validation
                or not (self.patience or self.restore_best or self.schedule == "plateau")
            ),
            "the gmnr paper tests on every window of another `test_load`, which leaves none for "
            '`score_validation`; set protocol = "strict"': (
                not (is_gmnr_paper and self.score_validation and self.test_load != self.train_load)
            ),
        }
        return next((message for message, is_satisfied in constraints.items() if not is_satisfied), None)
