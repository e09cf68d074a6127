"""Validating the labeled recordings on which a diagnosis model is fine-tuned."""

from dataclasses import replace
from typing import Any

from bearing_zoo.datasets.labels import get_fault_location
from bearing_zoo.errors import InputError
from bearing_zoo.signal.fault_orders import check_sample_rate, require_orders, validate_rpm
from bearing_zoo.signal.recording import LabeledRecording


def resolve_kinematics(item: LabeledRecording, bearing: Any, rpm: float | None) -> LabeledRecording:
    """Return `item` with validated fault orders and speed. Its own values override the arguments."""
    source = item.recording.source
    orders = require_orders(item.orders or bearing, source)
    rpm = validate_rpm(item.rpm or rpm, source)
    check_sample_rate(item.recording.sample_rate, rpm, orders, source)
    return replace(item, rpm=rpm, orders=orders)


def parse_conditions(item: LabeledRecording) -> frozenset[str]:
    """Parse a label such as `Normal`, `outer_021` or `inner+ball`. Raise `InputError` if ambiguous."""
    location = get_fault_location(item.label)
    if location is None or "cage" in location:
        raise InputError(
            f"{item.recording.source}: the label {item.label!r} is ambiguous or no class of this model. "
            "Name only what is present: healthy, inner, outer, ball, or several faults as in inner+outer."
        )
    return frozenset(location.split("+"))
