import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import bearing_zoo as bz
from bearing_zoo.signal.fault_orders import BEARINGS, FAULTS, FaultOrders
from bearing_zoo.simulation.sources import (
    BackgroundNoise,
    Impacts,
    MainsHum,
    Resonance,
    Tones,
    create_bearing_fault,
    simulate_signal,
)

ORDERS, RESONANCES = BEARINGS["6205"], (Resonance(3000),)
INTERFERENCE = {
    "noise": [BackgroundNoise(1)],
    "a tone at a fault order": [Tones(ORDERS.outer, (1, 0.5)), BackgroundNoise(0.01)],
    "a tone that beats at a fault order": [Tones(100, (1,), ORDERS.outer, 0.8), BackgroundNoise(0.05)],
    "gear mesh": [Tones(23, (1, 0.5, 0.3), 1, 0.6), Tones(1, (0.5, 0.3)), BackgroundNoise(0.05)],
    "mains hum": [
        MainsHum(tuple(50.0 * np.arange(1, 30)), tuple(1 / np.arange(1, 30))),
        BackgroundNoise(0.05),
    ],
    "shaft-rate impacts": [Impacts(1, 1, RESONANCES), BackgroundNoise(0.05)],
    "random impacts": [Impacts(0.7, 1, RESONANCES, jitter=3), BackgroundNoise(0.05)],
}


def simulate_fault(fault, rpm=1480, seconds=3, sample_rate=12_000, orders=ORDERS):
    sources = [
        create_bearing_fault(fault, orders, 0.2, RESONANCES),
        Tones(1, (0.05, 0.02)),
        BackgroundNoise(0.1),
    ]
    return bz.Recording(simulate_signal(sources, rpm, seconds, sample_rate, 0), sample_rate)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("rpm", "sample_rate", "error"), [(300, 10_000, 1.0), (1480, 25_600, 1.04), (6000, 100_000, 0.97)]
)
def test_diagnose_names_the_fault_and_refines_the_speed(fault, rpm, sample_rate, error):
    result = bz.diagnose(simulate_fault(fault, rpm, 4800 / rpm, sample_rate), rpm * error, "6205")
    assert result.verdict == fault
    assert result.rpm == pytest.approx(rpm, rel=0.005)
    assert result.evidence[fault].found_order == pytest.approx(getattr(ORDERS, fault), rel=0.005)


@pytest.mark.parametrize("fault", ["inner", "outer"])
def test_diagnose_names_a_fault_near_an_integer_order(fault):
    assert bz.diagnose(simulate_fault(fault, orders=BEARINGS["6203"]), 1520, "6203").verdict == fault


@pytest.mark.parametrize("name", INTERFERENCE)
def test_diagnose_returns_healthy_for_interference(name):
    for seed, rpm in enumerate((990, 1480, 2950)):
        signal = simulate_signal(INTERFERENCE[name], rpm, 3, 20_000, seed)
        assert bz.diagnose(signal, rpm, "6205", sample_rate=20_000).verdict == "healthy"


def test_diagnose_returns_uncertain_for_a_fault_on_a_shaft_harmonic():
    orders = FaultOrders(6, 4, 4.8, 0.4)
    result = bz.diagnose(simulate_fault("outer", orders=orders), 1480, orders=tuple(orders))
    assert result.verdict == "uncertain" and "shaft harmonic 4" in result.reason


@pytest.mark.parametrize(
    ("order", "rpm", "reason"),
    [
        (ORDERS.outer, 6000 / ORDERS.outer, "electrical hum at 100 Hz"),
        (ORDERS.outer / 3, 1480, "something slower"),
    ],
)
def test_diagnose_names_no_fault_for_mains_or_subharmonic_impacts(order, rpm, reason):
    signal = simulate_signal(
        [Impacts(order, 0.3, RESONANCES), Tones(1, (0.1,)), BackgroundNoise(0.02)], rpm, 4, 12_000, 0
    )
    result = bz.diagnose(signal, rpm, "6205", sample_rate=12_000)
    is_explained = reason in result.reason or "no fault was identified" in result.reason
    assert result.verdict == "healthy" or (result.verdict == "uncertain" and is_explained)


@pytest.mark.parametrize("bearing", ["6203", "6205", "UER204", "ZA-2115"])
def test_diagnose_names_no_fault_for_shaft_rate_impacts(bearing):
    for seed, (rpm, noise) in enumerate([(990, 0), (1480, 0.1), (2950, 0)]):
        signal = simulate_signal([Impacts(1, 1, RESONANCES), BackgroundNoise(noise)], rpm, 3, 12_000, seed)
        assert bz.diagnose(signal, 0.97 * rpm, bearing, sample_rate=12_000).verdict not in FAULTS


@pytest.mark.parametrize(("bearing", "vane_count"), [("6203", 3), ("6203", 4), ("UER204", 5), ("ZA-2115", 7)])
def test_diagnose_names_no_fault_for_vanes_near_a_fault_order(bearing, vane_count):
    sources = [Impacts(vane_count, 0.3, RESONANCES), Tones(1, (0.1, 0.05)), BackgroundNoise(0.1)]
    signal = simulate_signal(sources, 1480, 4, 12_000, 0)
    assert bz.diagnose(signal, 1480, bearing, sample_rate=12_000).verdict not in FAULTS


@pytest.mark.parametrize("samples", [3, 2000])
def test_diagnose_returns_uncertain_for_a_short_recording(samples):
    result = bz.diagnose(simulate_fault("outer").signal[:samples], 1480, "6205", sample_rate=12_000)
    assert result.verdict == "uncertain" and "Too few revolutions" in result.reason


def test_diagnose_reports_the_order_of_another_bearing():
    result = bz.diagnose(simulate_fault("outer", orders=BEARINGS["6203"]), 1480, "6205")
    assert result.verdict == "uncertain" and "repeat at order 3.05" in result.reason


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_diagnose_is_invariant_to_scale_and_offset(scale):
    recording = simulate_fault("ball")
    scaled = replace(recording, signal=(recording.signal + 3) * scale)
    expected = bz.diagnose(recording, 1480, "6205").probabilities
    assert bz.diagnose(scaled, 1480, "6205").probabilities == pytest.approx(expected, abs=0.01)


def test_diagnose_decimates_a_high_sample_rate():
    result = bz.diagnose(simulate_fault("outer", seconds=1, sample_rate=200_000), 1480, "6205")
    assert (result.verdict, result.sample_rate) == ("outer", 200_000)


def test_diagnose_reports_a_fault_in_one_segment():
    background = np.concatenate(
        [np.zeros(48_000), simulate_signal([BackgroundNoise(0.1)], 6000, 12, 12_000, 0)]
    )
    signal = np.concatenate([background, simulate_fault("outer", 6000, 4).signal])
    result = bz.diagnose(signal, 6000, "6205", sample_rate=12_000)
    assert result.verdict == "uncertain" and 16 < np.mean(result.evidence_seconds) < 20


def test_diagnose_names_a_fault_at_60_rpm():
    assert bz.diagnose(simulate_fault("outer", 60, 20), 60, "6205").verdict == "outer"


def test_diagnose_lists_both_of_two_faults():
    signal = simulate_fault("inner").signal + simulate_fault("outer").signal
    result = bz.diagnose(signal, 1480, "6205", sample_rate=12_000)
    assert sorted(result.faults) == ["inner", "outer"] and result.verdict == result.faults[0]
    assert bz.diagnose(simulate_fault("inner"), 1480, "6205").faults == ["inner"]


@pytest.mark.parametrize("fault", FAULTS)
def test_diagnose_accepts_a_ball_count_alone(fault):
    result = bz.diagnose(simulate_fault(fault), 1480, balls=9)
    assert result.verdict == fault and "orders were fitted" in result.reason


def test_diagnose_merges_all_channels():
    noise = simulate_signal([BackgroundNoise(0.1)], 1480, 3, 12_000, 1)
    temperature = 40 + np.sin(np.linspace(0, 3, len(noise)))
    for third, expected in ((simulate_fault("outer").signal, "outer"), (noise[::-1], "healthy")):
        channels = np.column_stack([noise, temperature, third, 0 * noise])
        result = bz.diagnose(channels, 1480, "6205", sample_rate=12_000, channel="all")
        assert result.verdict == expected and result.channel_verdicts == {"0": "healthy", "2": expected}


def test_envelope_preset_diagnoses_at_one_speed_only():
    recording = simulate_fault("outer")
    assert bz.diagnose(recording, 1480, "6205", model="envelope.simulated").faults == ["outer"]
    with pytest.raises(bz.InputError, match="needs one speed"):
        bz.diagnose(recording, (1000, 2000), "6205", model="envelope.simulated")


def test_diagnose_continues_after_a_bad_file_and_reads_manifest_speeds(tmp_path):
    soundfile.write(tmp_path / "a.wav", simulate_fault("inner", 990).signal, 12_000, "FLOAT")
    (tmp_path / "list.csv").write_text("file,rpm\nmissing.wav,990\na.wav,990\na.wav,\n")
    missing, readable, without_speed = bz.diagnose(manifest=tmp_path / "list.csv", bearing="6205")
    assert "missing.wav" in missing.error and "--rpm" in without_speed.error
    assert json.loads(json.dumps(readable.to_dict()))["verdict"] == "inner"


def test_manifest_bearing_overrides_the_argument(tmp_path):
    soundfile.write(
        tmp_path / "a.wav", simulate_fault("outer", orders=BEARINGS["ZA-2115"]).signal, 12_000, "FLOAT"
    )
    (tmp_path / "list.csv").write_text("file,bearing\na.wav,ZA-2115\na.wav,\n")
    with_bearing, without_bearing = bz.diagnose(manifest=tmp_path / "list.csv", rpm=1480)
    assert with_bearing.verdict == "outer" and "a.wav: has no bearing" in without_bearing.error
    results = bz.diagnose(manifest=tmp_path / "list.csv", rpm=1480, bearing="6203")
    assert [result.orders for result in results] == [BEARINGS["ZA-2115"], BEARINGS["6203"]]


@pytest.mark.parametrize("sample_rate", [20.48, 500])
def test_sample_rate_below_the_fault_frequencies_is_refused(sample_rate):
    with pytest.raises(bz.InputError, match=f"{sample_rate} Hz.*at least 535 Hz"):
        bz.diagnose(simulate_fault("inner").signal, 1480, "6205", sample_rate=sample_rate)


def test_diagnose_rejects_invalid_arguments():
    with pytest.raises(bz.InputError, match="bearing= or orders="):
        bz.diagnose(simulate_fault("inner"), 1480)
    with pytest.raises(bz.InputError, match="bearing-zoo predict"):
        bz.diagnose(simulate_fault("inner"), 1480, "6205", model=bz.create_model("bp"))


def test_diagnose_names_no_ball_fault_beside_a_strong_shaft_harmonic():
    sources = [Impacts(2, 0.3, (Resonance(3500),), scatter=0.1), BackgroundNoise(0.003)]
    signal = simulate_signal(sources, 1480, 4, 25_600, 8)
    assert bz.diagnose(signal, 1480, "ZA-2115", sample_rate=25_600).verdict not in FAULTS
