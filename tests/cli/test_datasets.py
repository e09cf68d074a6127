import pytest

from bearing_zoo.cli import main


def run_datasets(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(["datasets", *map(str, arguments)])
    return exit_info.value.code, "".join(capsys.readouterr())


def test_datasets_lists_present_missing_and_unreadable_sets(tmp_path, capsys):
    for file in ("jnu/n600_3_2.csv", "hust/N400.mat"):
        (tmp_path / file).parent.mkdir()
        (tmp_path / file).touch()
    code, text = run_datasets(capsys, "--data", tmp_path)
    assert code == 0 and text.count("missing. Unpack") == 5 and "unreadable: " in text
    assert "present: 1 recording of 1 bearing (incomplete subsets: reference)" in text


@pytest.mark.parametrize(
    ("name", "expected"), [("jnu", "fitted"), ("xjtu", "model-labeled"), ("mfpt", "BY-NC")]
)
def test_datasets_states_the_caveats_of_a_missing_set(name, expected, tmp_path, capsys):
    code, text = run_datasets(capsys, name, "--data", tmp_path)
    assert code == 0 and expected in text and "Citation:" in text


@pytest.mark.parametrize("arguments", [["hsut"], ["hust", "--download"]])
def test_datasets_exits_2_on_bad_input(arguments, capsys):
    code, text = run_datasets(capsys, *arguments)
    assert code == 2 and text.count("\n") == 1
