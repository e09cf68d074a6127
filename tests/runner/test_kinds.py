"""The driver with the cost kind, and with a kind whose runs return several rows."""

from dataclasses import dataclass

import pandas as pd
import pytest

import bearing_zoo as bz
from bearing_zoo.runner import reproduction
from bearing_zoo.runner.experiment import Experiment, Run
from bearing_zoo.runner.store import compute_digest, read_rows

pytestmark = pytest.mark.usefixtures("in_process_workers")


def test_cost_measures_a_model_and_resumes(tmp_path, capsys):
    path = tmp_path / "cost.toml"
    path.write_text('kind = "cost"\ntitle = "Cost"\npublished = { bp = [0.5, 1, 1, 1, 2] }')
    text = bz.reproduce(path, out=tmp_path).read_text("utf-8")
    [row] = pd.read_csv(tmp_path / "cost/runs.csv").itertuples()
    kernel_size = sum(w.size for w in bz.create_model("bp").get_weights() if w.ndim == 2)
    assert row.weights == bz.create_model("bp").count_params()
    assert row.mflop == pytest.approx(2 * kernel_size / 1e6, rel=1e-4)
    assert min(row.latency_ms, row.windows_per_second, row.train_seconds) > 0
    assert f"{row.weights:,}" in text and "500,000" in text and row.hardware in text
    assert bz.reproduce(path, out=tmp_path).read_text("utf-8") == text
    assert "for 0 of 1 runs" in capsys.readouterr().err


@dataclass(frozen=True, kw_only=True)
class MultiplesExperiment(Experiment):
    key_columns = ("factor",)

    row_count: int = 3

    def list_runs(self, options):
        return [Run({"factor": n}, compute_digest([n, self.row_count]), "", (n,)) for n in (2, 5)]

    def execute_run(self, factor):
        return [{"product": factor * index} for index in range(self.row_count)]

    def format_report(self, rows):
        return " ".join(row["product"] for row in rows)


def test_driver_resumes_supersedes_and_restores_runs_with_several_rows(tmp_path, monkeypatch, capsys):
    def reproduce(row_count):
        experiment = MultiplesExperiment(name="multiples", title="", row_count=row_count)
        monkeypatch.setattr(reproduction, "parse_experiment", lambda spec: experiment)
        text = bz.reproduce("demo", out=tmp_path).read_text()
        return text, int(capsys.readouterr().err.split()[2])

    assert reproduce(3) == ("0 2 4 0 5 10", 2)
    assert reproduce(3) == ("0 2 4 0 5 10", 0)
    path = tmp_path / "multiples/runs.csv"
    path.write_bytes(path.read_bytes()[:-5])
    assert reproduce(3) == ("0 2 4 0 5 10", 1)
    assert reproduce(2) == ("0 2 0 5", 2) and len(read_rows(path)) == 4
    assert reproduce(3) == ("0 2 4 0 5 10", 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kind = "costs"', "kind='costs' is unknown"),
        ('kind = "cost"\npublished = { gcoss = [] }', "`published.gcoss`"),
        ('kind = "cost"\npublished = {}', "has no runs"),
        ('kind = "finetune"\nmodels = []\ncolumns = 3', "`columns"),
        ('kind = "finetune"\nmodels = []\ncolumns = []\nepochs = 3', "`epochs`: unknown key"),
        ('kind = "cross-rig-diagnosis"', "`tests`"),
    ],
)
def test_every_kind_validates_its_file(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(f'title = "Mine"\n{text}')
    with pytest.raises(bz.InputError, match=message):
        bz.reproduce(tmp_path / "mine.toml", out=tmp_path)
    assert not (tmp_path / "mine").exists()
