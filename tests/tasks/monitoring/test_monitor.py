import csv
import json
import random
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import bearing_zoo as bz
from bearing_zoo.cli import app
from bearing_zoo.simulation.fleet import write_simulated_fleet
from bearing_zoo.tasks.monitoring.result import MonitoringResult
from bearing_zoo.tasks.monitoring.summary import rank_machines

HEADER = "file,machine,point,time,unit,rpm"


@pytest.fixture(scope="module")
def fleet_manifest(tmp_path_factory):
    return write_simulated_fleet(tmp_path_factory.mktemp("fleet"), recording_count=12)


@pytest.fixture(scope="module")
def rows(fleet_manifest):
    """The fleet's rows with absolute paths and without the bearing."""
    lines = fleet_manifest.read_text().splitlines()[1:]
    return [f"{fleet_manifest.parent}/{line.rpartition(',')[0]}" for line in lines]


@pytest.fixture
def write_manifest(tmp_path):
    def write(lines, header=HEADER):
        (tmp_path / "fleet.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
        return tmp_path / "fleet.csv"

    return write


def run_monitor(manifest, *arguments):
    return CliRunner().invoke(app, ["monitor", str(manifest), "--baseline", "5", *map(str, arguments)])


def select_rows(rows, text):
    return [row for row in rows if text in row]


def test_machines_are_ranked_by_urgency(rows, write_manifest):
    results = bz.monitor(write_manifest(rows), 5)
    machines = rank_machines(results)
    assert [(machine.name.split()[1], machine.state) for machine in machines] == [
        ("pump", "alarm"),
        ("fan", "warning"),
        ("conveyor", "stopped"),
        ("compressor", "normal"),
    ]
    assert machines[0].finding.startswith("Likeliest source: drive end.")
    assert (results[-1].point, results[-1].likeliest_source) == ("fan end", "drive end")


def test_results_depend_on_neither_row_order_nor_later_rows(rows, write_manifest):
    pump_rows = select_rows(rows, "pump")
    expected = [r for r in bz.monitor(write_manifest(pump_rows), 5) if r.time.isoformat() < "2025-03-15"]
    earlier_rows = [row for row in pump_rows if row.split(",")[3] < "2025-03-15"]
    random.Random(0).shuffle(earlier_rows)
    assert bz.monitor(write_manifest(earlier_rows), 5) == expected


def test_verdicts_come_from_diagnose_and_reveal_faulty_baseline(rows, write_manifest):
    lines = [f"{row},6205" for row in select_rows(rows, "pump,drive end")[-3:]]
    results = bz.monitor(write_manifest(lines, f"{HEADER},bearing"), 3)
    assert [result.verdict for result in results] == ["outer"] * 3
    assert results[-1].baseline_fault == "the diagnosis is outer in 3 of 3 recordings"


def test_stops_dead_sensors_and_bad_files_stay_out_of_baseline(rows, write_manifest, tmp_path):
    soundfile.write(tmp_path / "constant.wav", np.zeros(12_800), 12_800)
    soundfile.write(tmp_path / "hum.wav", 0.5 * np.sin(2 * np.pi * 50 * np.arange(12_800) / 12_800), 12_800)
    (tmp_path / "corrupt.wav").write_bytes(b"RIFF\0\0")
    bad_rows = [
        f"{name}.wav,Simulated compressor,drive end,2025-01-07,g,{rpm}"
        for name, rpm in {"constant": 1780, "corrupt": 1780, "hum": 1780, "idle": 0, "missing": 1780}.items()
    ]
    good_rows = select_rows(rows, "compressor")
    results = bz.monitor(write_manifest(good_rows + bad_rows), 5)
    assert [result.status for result in results[1:6]] == ["stopped", None, "stopped", "stopped", None]
    assert "corrupt.wav" in results[2].error and "missing.wav" in results[5].error
    assert results[:1] + results[6:] == bz.monitor(write_manifest(good_rows), 5)


@pytest.mark.parametrize(
    ("unit", "amplitude"), [("mm/s", 1), ("m/s²", 0.1 * np.pi), ("g", 0.1 * np.pi / 9.80665)]
)
def test_velocity_is_reported_in_mm_per_second(unit, amplitude, write_manifest, tmp_path):
    noise = np.diff(np.random.default_rng(0).normal(0, 0.01 if unit == "mm/s" else 0.5, 12_801))
    tone = 4.5 * np.sqrt(2) * np.sin(2 * np.pi * 50 * np.arange(12_800) / 12_800)
    np.save(tmp_path / "a.npy", amplitude * (tone + noise))
    (result,) = bz.monitor(write_manifest([f"a.npy,m,p,1,{unit},"]), sample_rate=12_800)
    assert result.velocity_mm_s == pytest.approx(4.5, rel=0.01)


def test_user_text_stays_text_in_report_and_csv(rows, write_manifest, tmp_path):
    machine, point = "=1+1;@SUM(A1)", "<script>alert(1)</script>"
    lines = [
        row.replace("Simulated fan,drive end", f"{machine},{point}") for row in select_rows(rows, "d fan")
    ]
    bz.monitor(write_manifest(lines), 5, report=tmp_path / "r.html", csv=tmp_path / "r.csv")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((tmp_path / "r.html").read_text("utf-8"))
    assert "script" not in tags and tags.count("figure") == 3
    assert {machine, point} <= {text.strip() for text in texts}
    table = list(csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines()))
    assert len(table) == 12 and table[-1]["status"] == "warning"
    assert table[0]["machine"] == "'=1+1;'@SUM(A1)"


def test_outputs_never_replace_the_manifest_or_existing_files(rows, write_manifest, tmp_path):
    manifest = write_manifest(rows[:1])
    with pytest.raises(bz.InputError, match="is the manifest"):
        bz.monitor(manifest, csv=manifest, overwrite=True)
    bz.monitor(manifest, report=tmp_path / "r.html")
    with pytest.raises(bz.InputError, match="exists"):
        bz.monitor(manifest, report=tmp_path / "r.html")


def test_rate_in_kilohertz_is_an_error_of_its_row(rows, write_manifest):
    results = bz.monitor(write_manifest([f"{rows[0]},12.8", rows[1]], f"{HEADER},rate"))
    assert "at 12.8 Hz; at least" in results[0].error and results[1].status == "baseline"


def test_diagnosed_fault_with_normal_status_asks_for_measurement():
    (machine,) = rank_machines([MonitoringResult("a.wav", "pump", "", 1, "normal", 0.2, verdict="outer")])
    assert machine.action == "Measure again soon."


def test_baseline_count_is_validated(rows, write_manifest):
    with pytest.raises(bz.InputError, match="at least 3"):
        bz.monitor(write_manifest(rows[:1]), 2)


@pytest.mark.parametrize(
    ("machine", "arguments", "expected"),
    [
        ("pump,drive", [], 0),
        ("pump,drive", ["--fail-on", "warning"], 3),
        ("pump,drive", ["--fail-on", "alarm"], 3),
        ("Simulated fan", ["--fail-on", "warning"], 3),
        ("Simulated fan", ["--fail-on", "alarm"], 0),
        ("conveyor", ["--fail-on", "warning"], 0),
    ],
)
def test_cli_fail_on_sets_exit_code(machine, arguments, expected, rows, write_manifest):
    assert run_monitor(write_manifest(select_rows(rows, machine)), *arguments).exit_code == expected


def test_cli_keeps_alarm_after_bad_file_and_stop(rows, write_manifest):
    later_rows = [
        f"no.wav,Simulated pump,drive end,2026-01-0{day},g,{rpm}" for day, rpm in ((1, 1780), (2, 0))
    ]
    manifest = write_manifest(select_rows(rows, "pump,drive") + later_rows)
    assert run_monitor(manifest, "--fail-on", "alarm").exit_code == 3
    result = run_monitor(manifest, "--json")
    assert result.exit_code == 2 and "no.wav" in result.stderr
    objects = [json.loads(line) for line in result.stdout.splitlines()]
    assert [item["status"] for item in objects[-2:]] == ["alarm", "stopped"]
    assert objects[0]["time"] == "2025-01-06T00:00:00"
    assert {"file", "machine", "point", "health_index", "verdict"} < objects[0].keys()


def test_monitor_without_bearings_imports_no_framework(rows, write_manifest, tmp_path):
    script = (
        "import sys, bearing_zoo as bz; bz.monitor(sys.argv[1], report=sys.argv[2]);"
        "assert not {'tensorflow', 'keras', 'jax'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, write_manifest(rows[:2]), tmp_path / "r.html"], check=True)
