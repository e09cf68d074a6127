"""Pretraining of `cyclic` to name a fault's location, on simulated machines and on real rigs."""

from collections import Counter
from dataclasses import asdict
from functools import cache

import keras
import numpy as np

from bearing_zoo.datasets.samplers import RandomCropSampler
from bearing_zoo.datasets.splits import DataSplit
from bearing_zoo.models.blocks import HEAD_LAYER_NAME
from bearing_zoo.models.card import model_card, update_card
from bearing_zoo.models.cyclic import LOCATIONS, compute_sample_rate, get_location_weights
from bearing_zoo.models.registry import create_model
from bearing_zoo.signal.demodulation import BLOCK_LENGTH
from bearing_zoo.signal.windowing import LabeledWindows
from bearing_zoo.simulation.machines import MachineSampler
from bearing_zoo.simulation.sources import Impacts, simulate_signal
from bearing_zoo.tasks.classification.cyclic_training import fit_encoder, select_rates, trace_front_end
from bearing_zoo.tasks.classification.feature_prototypes import fit_model_familiarity
from bearing_zoo.training.config import TrainingConfig

MACHINE_COUNT = 3000
CONFIG = TrainingConfig(epochs=10, learning_rate=6e-3)
_CROPS_PER_SEGMENT = 6
_REAL_EXAMPLE_RATIO = 0.4  # Real examples for each simulated one.


def pretrain_cyclic(split: DataSplit, machine_count: int = MACHINE_COUNT, seed: int = 0) -> keras.Model:
    """Train on `machine_count` simulated machines and on the training part of `split`, labeled by location.

    Each location has the same weight, and within it each bearing.
    """
    segments, rng = split.parts["train"], np.random.default_rng(seed)
    model = create_model("cyclic", class_names=LOCATIONS, seed=seed)
    update_card(model, **select_rates([s.parent for s in segments]))
    card = model_card(model)
    signals = [(s.resample_signal(card.get_sample_rate), index) for index, s in enumerate(segments)]
    sampler = RandomCropSampler(signals, _CROPS_PER_SEGMENT * len(signals), window_length=BLOCK_LENGTH)
    crops = sampler.sample_epoch(rng)
    bearings = [(LOCATIONS.index(segments[i].parent.label), segments[i].parent.group) for i in crops.y]
    crop_counts = Counter(bearings)
    bearing_counts = Counter(label for label, _ in crop_counts)
    weights = np.array([1 / crop_counts[bearing] / bearing_counts[bearing[0]] for bearing in bearings])
    labels = np.array([label for label, _ in bearings])

    rows = rng.choice(len(crops), int(_REAL_EXAMPLE_RATIO * machine_count), p=weights / weights.sum())
    lines = np.concatenate([_simulate_lines(machine_count), trace_front_end()(crops.x)[rows]])
    lines *= rng.lognormal(0, 0.2, (len(lines), 1, 1)).astype("float32")  # Fainter and clearer faults.
    examples = LabeledWindows(lines, np.append(np.arange(machine_count) % len(LOCATIONS), labels[rows]))
    fit_encoder(model, model.get_layer("locations"), examples, CONFIG, seed)

    model.get_layer(HEAD_LAYER_NAME).set_weights(get_location_weights(model))
    training = card.training | {"recipe": asdict(CONFIG), "seed": seed, "machine_count": machine_count}
    update_card(model, training=training, familiarity=fit_model_familiarity(crops.x, labels, model))
    return model


@cache
def _simulate_lines(machine_count: int) -> np.ndarray:
    batches = np.array_split(range(machine_count), max(machine_count // 100, 1))
    windows = (np.stack([simulate_window(seed) for seed in seeds.tolist()]) for seeds in batches)
    return np.concatenate([trace_front_end()(batch) for batch in windows])


def simulate_window(seed: int) -> np.ndarray:
    """Simulate one window of a random machine of the class `LOCATIONS[seed % 4]`."""
    machine = MachineSampler(seed)
    machine.rpm = machine.draw_scale(600, 3600)
    machine.sample_rate = rate = round(compute_sample_rate(machine.rpm))
    machine.passband = min(2 * machine.draw_scale(5000, 25_000) / rate, 1)
    machine.structure_modes = machine.draw_resonances(5)
    sources = [*machine.draw_background(), *machine.draw_shaft_sources(), *machine.draw_electrical_sources()]
    # Without the geometry, another bearing's fault cannot be told from this bearing's.
    sources += [source for source in machine.draw_external_sources() if not isinstance(source, Impacts)]
    if index := seed % len(LOCATIONS):
        sources.append(machine.draw_fault(LOCATIONS[index], machine.orders))
    true_rpm, wander = machine.rpm * machine.rng.normal(1, 0.004), machine.draw_scale(1e-4, 8e-3)
    signal = simulate_signal(sources, true_rpm, (BLOCK_LENGTH + 1) / rate, rate, machine.rng, wander)
    return machine.apply_sensor_model(signal)[:BLOCK_LENGTH, None]
