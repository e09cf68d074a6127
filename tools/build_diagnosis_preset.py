"""Retrains `narrowband.multirig`: `python -m tools.build_diagnosis_preset`. It needs five data sets."""

from bearing_zoo.datasets.registry import load_dataset
from bearing_zoo.models.card import model_card, update_card
from bearing_zoo.models.registry import create_model
from bearing_zoo.models.serialization import save_model
from bearing_zoo.presets import PRESET_DIRECTORY
from bearing_zoo.runner.experiment import parse_experiment, read_spec
from bearing_zoo.tasks.diagnosis.analyzers import PRESET
from bearing_zoo.tasks.diagnosis.narrowband.examples import collect_examples
from bearing_zoo.tasks.diagnosis.narrowband.stages import trace_stages
from bearing_zoo.tasks.diagnosis.narrowband.training import train_model


def build_preset() -> None:
    """Train with the settings of the `cross-rig-diagnosis` experiment, so that it scores this recipe."""
    settings, model = parse_experiment(read_spec("cross-rig-diagnosis")), create_model("narrowband")
    recordings = {rig: load_dataset(rig, subset="reference").read() for rig in settings.training_rigs}
    train_model(
        model, collect_examples(trace_stages(model), recordings, settings.simulated_machines, settings.seed)
    )
    sources = [{"source": rig, "recordings": len(items)} for rig, items in recordings.items()]
    sources.append({"source": "simulated", "machines": settings.simulated_machines})
    update_card(model, trained_on=sources, training=model_card(model).training | {"seed": settings.seed})
    save_model(model, PRESET_DIRECTORY / f"{PRESET}.keras", overwrite=True)


if __name__ == "__main__":
    build_preset()
