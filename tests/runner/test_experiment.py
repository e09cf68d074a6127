from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bearing_zoo.errors import InputError
from bearing_zoo.models.registry import REGISTRY
from bearing_zoo.runner.experiment import list_experiments, parse_experiment, read_spec
from bearing_zoo.runner.kinds.grid.schema import filter_runs
from bearing_zoo.runner.settings import Settings

GRIDS = [name for name in list_experiments() if "kind" not in read_spec(name)]


def expand_shipped(name, **arguments):
    return list(parse_experiment(read_spec(name)).expand_runs(**arguments))


def create_spec(**settings):
    return {"name": "mine", "title": "Mine", "rows": [{"label": "a", **settings}]}


@pytest.mark.parametrize("name", GRIDS)
def test_shipped_experiments_expand_seed_by_seed_in_one_precision(name):
    runs = expand_shipped(name)
    assert [run.settings.seed for run in runs] == sorted(run.settings.seed for run in runs)
    assert name in ("demo", "precision") or {run.settings.precision for run in runs} == {"float32"}


def test_expand_runs_gives_the_papers_run_counts():
    assert len(expand_shipped("gcos-table6", runs=1)) == 36 + 6 + 1  # The paper's, ours and a footnote.
    assert len(expand_shipped("gmnr-noise")) == 350


def test_settings_id_is_equal_for_cells_that_tables_share():
    def compute_ids(name):
        return {run.settings.compute_id() for run in expand_shipped(name)}

    assert compute_ids("gcos-table4") < compute_ids("gcos-table5")
    assert len(compute_ids("gcos-table10") & compute_ids("gcos-table5")) == 15
    for name in ("gmnr-loads", "gmnr-table4", "gmnr-table5"):
        assert len(compute_ids("gmnr-table3") & compute_ids(name)) == 5
    assert len({run.settings.compute_training_id() for run in expand_shipped("gmnr-table4")}) == 7 * 5


def test_training_id_ignores_noise_under_augmentation():
    runs = filter_runs(expand_shipped("strict-noise", runs=1), ["row=spectral, augmented", "row=wdcnn"])
    assert len({run.settings.compute_training_id() for run in runs}) == 1 + 5


def test_identity_follows_settings_and_recipe_version_but_not_spelling(monkeypatch):
    base = Settings(noise="gaussian", snr_db=0)
    assert base.compute_id() == replace(base, snr_db=0.0).compute_id()
    changed = [
        replace(base, **change) for change in ({"seed": 1}, {"snr_db": 1}, {"options": {"gram": False}})
    ]
    identities = {settings.compute_id() for settings in (base, *changed)}
    monkeypatch.setitem(REGISTRY, "gcos", replace(REGISTRY["gcos"], recipe_version=99))
    assert len(identities | {base.compute_id()}) == 5


def test_filter_runs_matches_any_value_of_each_column():
    runs = expand_shipped("gcos-table6-strict", runs=2)
    matches = filter_runs(runs, ["model=GCOS", "model=mlp", "snr_db=-5.0"])
    assert [(run.row, run.settings.snr_db) for run in matches] == [("gcos", -5), ("mlp", -5)] * 2
    with pytest.raises(InputError, match="model is gcos or"):
        filter_runs(runs, ["model=gcoss"])


@pytest.mark.parametrize(
    ("invalid_settings", "message"),
    [
        ({"epoch": 3}, "no setting 'epoch'"),
        ({"epochs": "many"}, "`epochs`"),
        ({"model": "envelope"}, "`model` must be"),
        ({"snr_db": 3}, "only then"),
        ({"test_load": 4}, "`test_load`"),
        ({"protocol": "paper", "patience": 3}, "no validation windows"),
        ({"published": [1, 2]}, "needs 1 values"),
    ],
)
def test_validation_names_the_invalid_setting(invalid_settings, message):
    with pytest.raises(InputError, match=message):
        list(parse_experiment(create_spec(**invalid_settings)).expand_runs())


VALUES = st.recursive(
    st.booleans()
    | st.integers(-3, 3)
    | st.floats()
    | st.sampled_from(["", "gaussian", "impulse", "paper", "mlp"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["label", "seed"]), inner),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.dictionaries(st.sampled_from([*vars(Settings()), "label", "runs", "published"]), VALUES, max_size=2),
    st.dictionaries(
        st.sampled_from(["rows", "columns", "settings", "runs", "metrics", "x"]), VALUES, max_size=1
    ),
)
def test_parse_experiment_gives_runs_or_a_one_line_error(row, top):
    try:
        runs = list(parse_experiment(create_spec(**row) | top).expand_runs())
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert runs and all(len(run.settings.compute_id()) == 16 for run in runs)
