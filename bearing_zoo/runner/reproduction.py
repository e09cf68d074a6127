"""The driver of every kind of experiment: it validates, resumes, runs jobs and writes the report."""

import operator
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from bearing_zoo.errors import InputError
from bearing_zoo.runner.experiment import (
    MAX_RUNS,
    Experiment,
    Measurements,
    Run,
    RunOptions,
    parse_experiment,
    read_spec,
)
from bearing_zoo.runner.recordings import SIMULATED
from bearing_zoo.runner.reports.latex import convert_tables_to_latex
from bearing_zoo.runner.store import MISSING_ID, ResultStore, Row, format_cell, is_complete, lock_directory
from bearing_zoo.runner.workers import run_jobs
from bearing_zoo.utils.console import track_progress
from bearing_zoo.utils.files import write_atomically, write_text
from bearing_zoo.utils.hardware import describe_environment


def reproduce(
    experiment: str | Path,
    *,
    runs: int | None = None,
    protocol: str | None = None,
    only: Sequence[str] = (),
    data: str | Path | None = None,
    out: str | Path = "results",
    precision: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    stack: int | None = None,
) -> Path:
    """Execute the runs of an experiment that `out/NAME` lacks, and write its table and figures.

    Args:
        experiment (str | Path): The name of a shipped experiment, or the path of a TOML file.
        runs (int | None): The number of seeds for each cell, 1 to 1,000. Default: the file's.
        protocol (str | None): `"paper"` or `"strict"`. Default: the file's.
        only (Sequence[str]): `COLUMN=VALUE` filters on the runs. Default: no filter.
        data (str | Path | None): The directory that holds the data sets, or `"simulated"`. Default:
            `BEARING_ZOO_DATA`, or else the user's cache directory.
        out (str | Path): The parent of the results directory. Default: `"results"`.
        precision (str | None): `"auto"` or a Keras dtype policy. Default: the file's.
        workers (int | None): The number of local processes. Default: one a core, or two a GPU.
        cluster (str | None): The address of a Dask scheduler. Default: local processes.
        stack (int | None): Train up to this many runs of one architecture together with JAX, which
            suits a GPU. Default: one at a time with TensorFlow.

    Returns:
        The path of table.md. runs.csv, table.tex and the figures are in the same directory.

    Raises:
        InputError: If the file, the data or an argument is invalid, or the directory is in use.
        ChildProcessError: If workers crash repeatedly. Finished runs are saved.

    Examples:
        >>> import tempfile
        >>> import bearing_zoo as bz
        >>> with tempfile.TemporaryDirectory() as out:
        ...     only = ["model=lda", "column=1 hp"]
        ...     bz.reproduce("strict-load", runs=1, only=only, data="simulated", out=out).name
        'table.md'
    """
    parsed: Experiment = parse_experiment(read_spec(experiment))
    options = RunOptions(data, runs, protocol, precision, only, stack)
    _validate_options(parsed, options, workers, cluster)
    requested_runs = parsed.list_runs(options)
    if not requested_runs:
        raise InputError(f"{parsed.name} has no runs. {' '.join(options.skipped) or 'Add some to its file.'}")
    directory = Path(out, parsed.name)
    with lock_directory(directory):
        store = ResultStore(directory)
        missing_runs = _resume_runs(parsed, store, requested_runs)
        checks = [(check,) for check in parsed.select_checks(missing_runs)]
        list(run_jobs(operator.call, checks, 1, cluster, bool(stack)))
        jobs = parsed.group_runs(missing_runs, options)
        arguments = [(parsed, job, options) for job in jobs]
        results = run_jobs(
            _execute_job, arguments, workers if parsed.is_parallel else 1, cluster, bool(stack)
        )
        task = (
            f"{parsed.name}: running {len(jobs)} jobs, for {len(missing_runs)} of {len(requested_runs)} runs"
        )
        with track_progress(task, len(jobs)) as advance, closing(results):
            for _, new_rows in results:
                for name, contents in (item for row in new_rows for item in row.pop("files", {}).items()):
                    with write_atomically(directory / name) as temporary_path:
                        temporary_path.write_bytes(contents)
                store.add_rows(new_rows)
                advance()
        stored = _group_by_key(parsed, store.rows)
        rows = [row for run in requested_runs for row in stored[_get_key(parsed, run.columns)]]
        rows = parsed.select_rows(store, rows, options)
        parsed.draw_figures(rows, directory, options)
        notes = "".join(f"\nSkipped: {reason}\n" for reason in options.skipped)
        report = parsed.format_report(rows) + notes
        write_text(directory / "table.tex", convert_tables_to_latex(report))
        write_text(directory / "table.md", report)
    return directory / "table.md"


def _validate_options(
    experiment: Experiment, options: RunOptions, workers: int | None, cluster: str | None
) -> None:
    for name, count in {"--runs": options.runs, "--workers": workers, "--stack": options.stack}.items():
        if count is not None and not 1 <= count <= MAX_RUNS:
            raise InputError(f"{experiment.name}: {name} must be 1 to {MAX_RUNS}. Received: {count}.")
    if options.stack and cluster:
        raise InputError("--stack cannot be used with --cluster. Remove one of them.")
    values = {
        f"--{name}": getattr(options, name) for name in ("runs", "protocol", "precision", "only", "stack")
    }
    values[f"--data {SIMULATED}"] = options.data == SIMULATED
    if not experiment.is_parallel:
        values |= {"--workers above 1": (workers or 1) > 1, "--cluster": cluster}
    if names := [
        name for name, value in values.items() if value and name not in experiment.supported_options
    ]:
        raise InputError(f"{experiment.name} does not support {', '.join(names)}. Remove the option.")


def _get_key(experiment: Experiment, columns: dict[str, Any]) -> tuple[str, ...]:
    return tuple(format_cell(columns.get(name)).strip() for name in experiment.key_columns)


def _group_by_key(experiment: Experiment, rows: list[Row]) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[_get_key(experiment, row)].append(row)
    return groups


def _resume_runs(experiment: Experiment, store: ResultStore, runs: list[Run]) -> list[Run]:
    """Supersede outdated rows, copy the runs that are stored elsewhere, and return the remaining runs."""
    stored, finished = _group_by_key(experiment, store.rows), store.find_finished_runs()

    def is_current(run: Run, rows: list[Row]) -> bool:
        digests = {(row["settings_id"], row.get("data_checksum")) for row in rows}
        is_equal = digests == {(run.settings_id, run.data_checksum)}
        return is_equal and is_complete(rows) and experiment.has_outputs(run, rows, store.directory)

    by_key = {_get_key(experiment, run.columns): run for run in runs}
    pending = {key: run for key, run in by_key.items() if not is_current(run, stored[key])}
    store.supersede_rows(lambda row: row["settings_id"] == MISSING_ID or _get_key(experiment, row) in pending)
    candidates = {run: finished.get((run.settings_id, run.data_checksum), []) for run in pending.values()}
    if copies := {run: rows for run, rows in candidates.items() if is_current(run, rows)}:
        store.add_rows([row | run.columns for run, rows in copies.items() for row in rows])
    return [run for run in candidates if run not in copies]


def _execute_job(experiment: Experiment, runs: list[Run], options: RunOptions) -> Measurements:
    """Return the rows of a job's runs, with their digests and this worker's hardware and versions."""
    rows = []
    for run, measurements in zip(runs, experiment.execute_job(runs, options), strict=True):
        common = describe_environment() | {"data_checksum": run.data_checksum, "settings_id": run.settings_id}
        for index, row in enumerate(measurements):
            numbering = {"row_index": index, "row_count": len(measurements)} if len(measurements) > 1 else {}
            rows.append(run.columns | row | numbering | common)
    return rows
