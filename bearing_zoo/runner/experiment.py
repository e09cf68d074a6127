"""The interface between the driver and each kind of experiment, and the loading of experiment files."""

import pkgutil
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from bearing_zoo.errors import InputError
from bearing_zoo.runner import kinds
from bearing_zoo.runner.store import ResultStore, Row

T = TypeVar("T")
MAX_RUNS = 1000
RunCount = Annotated[int, Field(ge=1, le=MAX_RUNS)]
Measurements = list[dict[str, Any]]  # The rows that one run returns.
_SHIPPED_DIRECTORY = Path(str(files("bearing_zoo.experiments")))


@dataclass(frozen=True)
class RunOptions:
    """The arguments of `reproduce` that a kind reads. It appends to `skipped` why it omitted runs."""

    data: str | Path | None = None
    runs: int | None = None
    protocol: str | None = None
    precision: str | None = None
    only: Sequence[str] = ()
    stack: int | None = None
    skipped: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Run:
    """The unit of resumption: its rows are stored together, and reused while both digests are unchanged.

    Attributes:
        columns: Values that are added to each of its rows, including the experiment's `key_columns`.
        settings_id: `compute_digest` of all settings that affect the result.
        data_checksum: `compute_digest` of the input data.
        arguments: The arguments of `Experiment.execute_run`. They are pickled, and must include the
            recordings themselves, because a cluster worker has no shared disk.
    """

    columns: dict[str, Any]
    settings_id: str
    data_checksum: str
    arguments: tuple


@dataclass(frozen=True, kw_only=True)
class Experiment(ABC):
    """A kind of experiment. A subclass's dataclass fields are the schema of its TOML file.

    Attributes:
        key_columns: The columns that identify a run within the experiment. Stored rows with the same
            values and other digests are superseded.
        supported_options: Which of `--runs`, `--protocol`, `--precision`, `--only`, `--stack` and
            `--data simulated` the kind implements. The driver rejects the others.
        is_parallel: If false, runs are executed one at a time on this machine, as timings require.
    """

    __pydantic_config__ = ConfigDict(extra="forbid")
    key_columns: ClassVar[tuple[str, ...]]
    supported_options: ClassVar[tuple[str, ...]] = ()
    is_parallel: ClassVar[bool] = True

    name: str
    title: str

    @abstractmethod
    def list_runs(self, options: RunOptions) -> list[Run]:
        """Load and validate the data, and return every requested run, finished or not."""

    @abstractmethod
    def execute_run(self, *arguments: Any, **keywords: Any) -> Measurements:
        """Return one or more rows, in a worker. A row's `files` maps relative paths to bytes to save."""

    @abstractmethod
    def format_report(self, rows: list[Row]) -> str:
        """Return the text of table.md."""

    def draw_figures(self, rows: list[Row], directory: Path, options: RunOptions) -> None:  # noqa: B027
        """Write the figures that table.md links to."""

    def has_outputs(self, run: Run, rows: list[Row], directory: Path) -> bool:
        """Return whether a stored run has the optional outputs now requested. If not, it is repeated."""
        return True

    def select_checks(self, runs: list[Run]) -> list[Callable[[], object]]:
        """Return functions that validate the unfinished runs. A worker calls them before any job starts."""
        return []

    def group_runs(self, runs: list[Run], options: RunOptions) -> list[list[Run]]:
        """Partition the unfinished runs into jobs. A worker executes one job at a time."""
        return [[run] for run in runs]

    def execute_job(self, runs: list[Run], options: RunOptions) -> list[Measurements]:
        """Return the rows of each run. Override it where the runs of a job share work."""
        return [self.execute_run(*run.arguments) for run in runs]

    def select_rows(self, store: ResultStore, rows: list[Row], options: RunOptions) -> list[Row]:
        """Return the rows to report: by default `rows`, those of the requested runs."""
        return rows


def list_experiments() -> list[str]:
    return sorted(path.stem for path in _SHIPPED_DIRECTORY.glob("*.toml"))


def read_spec(name: str | Path) -> dict[str, Any]:
    """Return the contents of a shipped experiment or a TOML file, with its `name` and `directory` added."""
    path = _SHIPPED_DIRECTORY / f"{name}.toml" if name in list_experiments() else Path(name)
    if not path.is_file():
        raise InputError(f"{name}: no such experiment or file. Choose from {', '.join(list_experiments())}.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) | {
            "name": path.stem,
            "directory": path.absolute().parent,
        }
    except ValueError as error:
        raise InputError(f"{path}: not a TOML file in UTF-8 ({error}).") from error


def parse_experiment(spec: dict[str, Any]) -> Any:
    """Validate `spec` against the schema of its `kind`, and return an instance of that kind's class."""
    values = dict(spec)
    kind = values.pop("kind", "grid")
    known_kinds = [module.name.replace("_", "-") for module in pkgutil.iter_modules(kinds.__path__)]
    if kind not in known_kinds:
        raise InputError(f"{spec['name']}: kind={kind!r} is unknown. Use one of {', '.join(known_kinds)}.")
    module = import_module(f"{kinds.__name__}.{kind.replace('-', '_')}")
    if "directory" not in module.EXPERIMENT_CLASS.__dataclass_fields__:
        values.pop("directory", None)
    return validate_schema(module.EXPERIMENT_CLASS, values, spec["name"])


def validate_schema(schema: type[T], values: Any, source: str) -> T:
    """Convert `values` to `schema`, or raise a one-line `InputError` that starts with `source`."""
    try:
        return TypeAdapter(schema).validate_python(values)
    except ValidationError as error:
        detail = error.errors()[0]
        key = ".".join(map(str, detail["loc"]))
        message = "unknown key. Remove it" if detail["type"].startswith("unexpected") else detail["msg"]
        cause = f"`{key}`: {message}" if key else message.removeprefix("Value error, ")
        raise InputError(f"{source}: {cause.rstrip('.')}.") from error
