"""Keras models that find rolling-bearing faults in vibration recordings.

Each public name is imported on first use, so importing the package loads no Keras.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULE_BY_NAME = {
    "read_recording": "io.reading",
    "inspect": "io.inspection",
    "Recording": "signal.recording",
    "FaultOrders": "signal.fault_orders",
    "list_datasets": "datasets.registry",
    "load_dataset": "datasets.registry",
    "register_dataset": "datasets.registry",
    "DatasetEntry": "datasets.base",
    "list_models": "models.registry",
    "create_model": "models.registry",
    "register_model": "models.registry",
    "list_presets": "presets",
    "load_model": "presets",
    "save_model": "models.serialization",
    "model_card": "models.card",
    "create_feature_extractor": "tasks.classification.transfer",
    "replace_head": "tasks.classification.transfer",
    "prepare_model": "tasks.classification.transfer",
    "train": "tasks.workflows",
    "finetune": "tasks.workflows",
    "evaluate": "tasks.classification.evaluation",
    "predict": "tasks.classification.prediction",
    "export": "tasks.workflows",
    "diagnose": "tasks.diagnosis.inference",
    "monitor": "tasks.monitoring.inference",
    "reproduce": "runner.reproduction",
    "InputError": "errors",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULE_BY_NAME])
