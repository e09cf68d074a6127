"""The `narrowband` model: fixed signal processing, then five logistic units that weigh each fault's comb."""

from dataclasses import replace

import keras
from keras import ops

from bearing_zoo import layers
from bearing_zoo.models.card import CARD_LAYER_NAME, ModelCard
from bearing_zoo.signal.demodulation import ANGLE_COUNT, BAND_COUNT, BLOCK_LENGTH, FULL_BAND_VIEW
from bearing_zoo.signal.fault_orders import FAULTS


def build_narrowband(card: ModelCard) -> keras.Model:
    """Build the model from a signal of any length to the probabilities of inner, outer and ball faults.

    The inputs are a dictionary: `signal` (batch, samples), `sample_rate` (batch,) in Hz, `rpm` (batch,) as
    stated, and `orders` (batch, 4) as in `FaultOrders`. The card's classes are always the three faults.
    """
    inputs = _create_inputs({"signal": (None,), "sample_rate": (), "rpm": (), "orders": (4,)})
    points, revolutions = layers.SegmentResampling(name="resampling")(*inputs.values())
    spectra = _build_spectra_stage()({"points": points})
    del spectra["ratio"]
    hypothesis = {
        "revolutions": revolutions,
        "orders": inputs["orders"],
        "confidence": ops.ones_like(revolutions),
    }
    evidence = _build_evidence_stage({name: x.shape[1:] for name, x in (spectra | hypothesis).items()})
    metadata = layers.Metadata(replace(card, class_names=list(FAULTS)).to_json(), name=CARD_LAYER_NAME)
    return keras.Model(
        inputs, metadata(evidence(spectra | hypothesis)["probabilities"]), name=card.architecture
    )


def get_stages(model: keras.Model) -> dict[str, keras.Model]:
    """Return the parts of `model` that have static shapes. Each maps a dictionary to a dictionary."""
    inputs = _create_inputs({"blocks": (BLOCK_LENGTH,)})
    parts = [layer(inputs["blocks"]) for layer in (layers.NarrowbandEnvelopes(), layers.FrameMoments())]
    demodulation = keras.Model(inputs, {"frames": ops.concatenate(parts, axis=2)}, name="demodulation")
    return {"demodulation": demodulation} | {name: model.get_layer(name) for name in ("spectra", "evidence")}


def get_gates(model: keras.Model) -> layers.FaultGates:
    """Return the layer that holds all the weights of `model`."""
    return model.get_layer("evidence").get_layer("gates")


def _create_inputs(shapes: dict[str, tuple]) -> dict[str, keras.KerasTensor]:
    return {name: keras.Input(shape, dtype="float32", name=name) for name, shape in shapes.items()}


def _build_spectra_stage() -> keras.Model:
    inputs = _create_inputs({"points": (ANGLE_COUNT, BAND_COUNT + 3)})
    points = inputs["points"]
    waveform = layers.UnitRMS()(points[:, :, BAND_COUNT : BAND_COUNT + 1])
    views = ops.concatenate([layers.PooledEnvelopes()(points[:, :, :BAND_COUNT]), waveform], axis=2)
    power, floor = layers.ModulationSpectra()(views)
    outputs = dict(
        zip(("ratio", "heights", "line_power", "peaks"), layers.SpectralLines()(power, floor), strict=True)
    )
    outputs["power"] = power[:, :, FULL_BAND_VIEW : FULL_BAND_VIEW + 1]
    outputs["statistics"] = layers.SegmentStatistics()(points)
    return keras.Model(inputs, outputs, name="spectra")


def _build_evidence_stage(shapes: dict[str, tuple]) -> keras.Model:
    x = _create_inputs(shapes)
    factor, score, shaft_score = layers.SpeedSearch()(
        x["peaks"], x["revolutions"], x["orders"], x["confidence"]
    )
    features, comb_orders, view_indices = layers.CombFeatures()(
        x["heights"], x["line_power"], x["power"], x["statistics"], x["revolutions"] * factor, x["orders"]
    )
    outputs = {
        "probabilities": layers.FaultGates(name="gates")(features),
        "features": features,
        "comb_orders": comb_orders,
        "view_indices": view_indices,
        "speed_factor": factor,
        "score": score,
        "shaft_score": shaft_score,
    }
    return keras.Model(x, outputs, name="evidence")
