"""The verdicts against SciPy's tests, and a claim against a table computed manually."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bearing_zoo.runner.experiment import read_spec
from bearing_zoo.runner.store import ResultStore
from tools.claims import Claim, compute_seed_means, judge_difference, judge_level, render_results_page

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("seed", range(40))
def test_judge_difference_matches_the_t_test(seed):
    rng = np.random.default_rng(seed)
    differences, published = pd.Series(rng.normal(rng.uniform(-2, 3), 1, 5)), rng.uniform(0.1, 4)
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    ours, holds = judge_difference(differences, published)
    assert ours == f"{(low + high) / 2:+.2f} ± {(high - low) / 2:.2f}"
    assert holds.startswith("yes") == (low > 0)
    assert (holds == "no, the reverse") == (high < 0)
    assert (holds in ("yes", "undecided")) == (high >= published)


def test_judge_difference_rejects_a_tie_without_variance():
    assert judge_difference(pd.Series([0.0, 0.0]), 0.5) == ("+0.00 ± 0.00", "no")
    assert judge_difference(pd.Series([-1.0, 1.0]), np.nan)[1] == "undecided"


@pytest.mark.parametrize(("published", "holds"), [(91, "yes"), (92, "within a point"), (92.01, "no")])
def test_judge_level_uses_the_mean(published, holds):
    assert judge_level(pd.Series([90.0, 91.0, 92.0]), published) == ("91.00 ± 2.48", holds)


def test_compute_seed_means_reads_curves_and_confusion_matrices():
    curves = ["0.5 1 0.9 0.995 1", "1 1 1 1 1"]
    runs = pd.DataFrame({"seed": [0, 1], "confusion": ["3 1 0 4", "4 0 2 2"], "epoch_val_accuracy": curves})
    assert list(compute_seed_means(runs, "worst_class")) == [75, 50]
    assert list(compute_seed_means(runs, "settling_epoch")) == [4, 1]


def test_claim_pairs_by_seed_and_needs_every_run(tmp_path):
    def create_row(row, column, seed, accuracy):
        scores = dict.fromkeys(["accuracy", "precision", "recall", "f1", "train_seconds"], accuracy)
        return {"row": row, "column": column, "seed": seed, **scores, "settings_id": "0" * 16}

    (tmp_path / "gmnr-table4").mkdir()
    results = ResultStore(tmp_path / "gmnr-table4")
    claim = Claim("It leads", "gmnr-table4", over="SE", columns=["1 hp", "2 hp"])
    results.add_rows(
        [create_row("CABA", column, seed, 0.5 + seed / 10) for column in claim.columns for seed in range(5)]
    )
    results.add_rows([create_row("SE", "1 hp", seed, 0.48 + seed / 10) for seed in reversed(range(5))])
    assert claim.format_row(tmp_path) == ["It leads", "+1.81", "", "not yet run"]
    results.add_rows([create_row("SE", "2 hp", seed, 0.46 + seed / 10) for seed in range(5)])
    # Published: (98.43 - 96.24 + 97.14 - 95.71) / 2.
    assert claim.format_row(tmp_path) == ["It leads", "+1.81", "+3.00 ± 0.00", "yes"]


def test_claim_rejects_an_unknown_label(tmp_path):
    with pytest.raises(ValueError, match="5 hp"):
        Claim("It holds", "gmnr-table4", columns=["5 hp"]).format_row(tmp_path)


def test_results_page_matches_the_committed_runs():
    assert (DOCS / "results.md").read_text("utf-8") == render_results_page(DOCS), "Run make claims."


def test_protocol_comparison_matches_the_committed_runs():
    def format_mean(experiment, model):
        runs = pd.read_csv(DOCS / "results" / experiment / "runs.csv")
        return f"{100 * runs.accuracy[runs.row == model].mean():.1f}"

    lines = re.findall(
        r"(?m)^\| `(\w+)` \| (\S+) \| (\S+) \| (\S+) \|$", (DOCS / "results.md").read_text("utf-8")
    )
    assert len(lines) == 11
    assert lines == [
        (m, name, format_mean(name, m), format_mean(f"{name}-strict", m)) for m, name, *_ in lines
    ]


def test_gcos_size_and_latency_match_the_committed_runs():
    costs = pd.read_csv(DOCS / "results" / "gcos-table7" / "runs.csv", index_col="model")
    paper_models = [name for name, values in read_spec("gcos-table7")["published"].items() if values]
    text = (DOCS / "results.md").read_text("utf-8")
    assert f"| {costs.weights.gcos / 1e6:.1f} M, {costs.mflop.gcos / 1e3:.3f} GFLOP |" in text
    assert costs.latency_ms[paper_models].idxmax() == "gcos"
    assert "| the highest of the six, on a CPU |" in text
