"""Write the ONNX graph that ships beside each preset: `python -m tools.convert_presets [NAME]...`."""

import sys
from hashlib import sha256

from bearing_zoo.exporters import cache
from bearing_zoo.presets import list_presets, load_model, resolve_model_path
from bearing_zoo.tasks.inference_model import convert_model


def convert_preset(name: str) -> None:
    path = resolve_model_path(name)
    graph = convert_model(load_model(path))
    cache.write_entry(path.with_suffix(cache.SUFFIX), sha256(path.read_bytes()).digest(), graph)
    print(f"{name}: {len(graph):,} bytes" if graph else f"{name}: does not convert, and will run in Keras")


if __name__ == "__main__":
    for preset in sys.argv[1:] or list_presets():
        convert_preset(preset)
