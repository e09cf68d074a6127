import json
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from bearing_zoo.cli import app
from bearing_zoo.datasets.simulated import simulate_rig_recording

MARKUP_NAME = "泵 <img src=x> & {{ 7 }}.wav"
BEARING_OPTIONS = ["--rpm", "1797", "--bearing", "6205"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(autouse=True)
def recording_directory(tmp_path, monkeypatch):
    for name, label in ((MARKUP_NAME, "inner_007"), ("good.wav", "healthy")):
        soundfile.write(tmp_path / name, simulate_rig_recording(label, 0).signal[:24_000], 12_000, "FLOAT")
    monkeypatch.chdir(tmp_path)


def run_diagnose(*arguments):
    return CliRunner().invoke(app, ["diagnose", *arguments])


def test_diagnose_prints_verdict_scope_and_speed():
    result = run_diagnose("good.wav", "--rpm", "1750", "--bearing", "6205")
    assert result.exit_code == 0
    for part in ("good.wav: healthy", "Cage faults are not assessed", "1750 stated", "12000 Hz"):
        assert part in result.stdout


@pytest.mark.parametrize(
    "bearing",
    [
        "--orders 5.415,3.585,4.714,0.398",
        "--balls 9 --ball-diameter 7.94 --pitch-diameter 39.04",
        "--balls 9",
    ],
)
def test_diagnose_accepts_orders_or_geometry(bearing):
    result = json.loads(run_diagnose(MARKUP_NAME, "--rpm", "1797", "--json", *bearing.split()).stdout)
    assert (result["file"], result["verdict"]) == (MARKUP_NAME, "inner")
    assert list(result["probabilities"]) == ["inner", "outer", "ball"]


def test_diagnose_searches_a_speed_range():
    result = json.loads(run_diagnose(MARKUP_NAME, "--rpm", "1400:2200", "--bearing", "6205", "--json").stdout)
    assert result["faults"] == ["inner"] and result["rpm"] == pytest.approx(1797, rel=0.01)
    assert min(result[name] for name in ("severity", "rms", "kurtosis", "crest_factor")) > 0


def test_report_is_self_contained_and_escapes_names(tmp_path):
    np.save("brief.npy", [0.0, 1.0, 0.5])
    files = [MARKUP_NAME, "<b>lost.wav", "good.wav", "brief.npy"]
    result = run_diagnose(*files, *BEARING_OPTIONS, "--sample-rate", "12000", "--report", "r.html")
    assert result.exit_code == 2 and "<b>lost.wav" in result.stderr and "good.wav: healthy" in result.stdout
    page = Page((tmp_path / "r.html").read_text("utf-8"))
    assert all(name in page.text for name in files) and "Trend" in page.text
    assert not {"img", "b", "script", "link"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    assert page.tags.count("svg") == 3 + 3 * 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--bearing 6205", "--rpm"),
        ("--rpm 1797", "in one way"),
        ("--rpm 1797 --bearing 6205 --balls 9", "in one way"),
        ("--rpm 1797 --balls 9 --ball-diameter 8", "incomplete"),
        ("--rpm 1797 --balls 2", "from 5 to 50"),
        ("--rpm 900-1800 --bearing 6205", "LOW:HIGH"),
        ("--rpm 1800:900 --bearing 6205", "LOW <= HIGH"),
        ("--rpm 1797 --rpm-channel 1 --bearing 6205", "speed once"),
        ("--rpm 1797 --orders 5,x", "four comma-separated numbers"),
        ("--rpm 1797 --orders 5.4152,3.5848,2.3568,0.3983", "Use 4.71"),
        ("--rpm 1797 --bearing 6205 --report good.wav", ".html"),
        ("--rpm 1797 --bearing 6205 --report old.html", "--overwrite"),
    ],
)
def test_diagnose_refuses_invalid_options(arguments, message, tmp_path):
    (tmp_path / "old.html").touch()
    assert message in str(run_diagnose("good.wav", *arguments.split()).exception)


def test_manifest_bearing_replaces_the_bearing_option(tmp_path):
    (tmp_path / "list.csv").write_text(f"file,rpm,bearing\n{MARKUP_NAME},1797,6205\n", "utf-8")
    assert json.loads(run_diagnose("--manifest", "list.csv", "--json").stdout)["verdict"] == "inner"
