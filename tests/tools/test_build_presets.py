import pytest

import bearing_zoo as bz
from bearing_zoo.presets import PRESET_DIRECTORY
from tools.build_presets import PLANS, format_preset_card


@pytest.mark.parametrize("name", bz.list_presets())
def test_card_states_the_data_terms_and_matches_its_model(name):
    text = (PRESET_DIRECTORY / f"{name}.md").read_text("utf-8")
    assert "**Data terms:**" in text
    if name in PLANS:
        assert text == format_preset_card(name, bz.model_card(bz.load_model(name)))


def test_presets_total_less_than_six_megabytes():
    assert sum(path.stat().st_size for path in PRESET_DIRECTORY.glob("*.keras")) < 6e6
