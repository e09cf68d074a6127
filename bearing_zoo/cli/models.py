"""`bearing-zoo models`."""

from bearing_zoo.models.registry import REGISTRY
from bearing_zoo.presets import list_presets, load_card


def print_models() -> None:
    """List the architectures and the trained presets."""
    print("Architectures, for `train`:")
    for name, entry in REGISTRY.items():
        print(f"  {name:20}{entry.summary}")
    print("\nPresets, for `finetune`, `predict`, `diagnose` and `export`:")
    for name in list_presets():
        card = load_card(name)
        contract = f"{card.sample_rate:g} Hz, in {card.unit}" if card.sample_rate else "any rate and unit"
        print(f"  {name:20}{len(card.class_names)} classes, {contract}")
