import pytest

from bearing_zoo.models.card import ModelCard
from bearing_zoo.tasks.classification.advice import describe_level_mismatch, describe_spectrum_mismatch


@pytest.mark.parametrize(
    ("unit", "gain_db", "scale", "expected"),
    [
        ("g", 22, 1, "like m/s² where the model expects g: if so, pass --scale 0.102."),
        ("g", 59, 1, "like mg where the model expects g: if so, pass --scale 0.001."),
        ("g", 40, 0.1, "--scale 0.001."),
        ("m/s^2", -19, 1, "like g where the model expects m/s²: if so, pass --scale 9.807."),
        (None, -20, 1, "--scale 9.807."),
        ("g", -20, 1, "10 times lower than in training. Check the sensor's gain, and convert to g"),
        ("V", 20, 1, "convert to V"),
    ],
)
def test_level_advice_names_only_a_matching_unit(unit, gain_db, scale, expected):
    assert expected in describe_level_mismatch(gain_db, ModelCard("bp", [], 12_000, unit), scale)


def test_spectrum_advice_names_a_low_sample_rate():
    card = ModelCard("bp", [], 12_000)
    assert "At 5000 Hz" in describe_spectrum_mismatch(5000, card)
    assert "Hz" not in describe_spectrum_mismatch(48_000, card)
