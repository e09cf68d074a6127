#!/usr/bin/env bash
# Install the package without TensorFlow, as docs/export.md describes, and compare its results with those
# of the full installation in .venv. Usage: tests/check_gateway.sh [WHEEL]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
package=$(realpath "${1:-$scratch/source}")
mkdir "$scratch/source"  # A build in the checkout would leave its files there.
(cd "$root" && git ls-files -z | xargs -0 cp --parents --target-directory "$scratch/source")
cd "$scratch"
export BEARING_ZOO_CACHE=$scratch/cache
full=$root/.venv/bin

"$full/python" -m venv --without-pip gateway
install=("$full/python" -m pip --python gateway/bin/python install --quiet --no-compile)
"${install[@]}" -c "$root/constraints.txt" -r "$root/requirements-gateway.txt"
"${install[@]}" --no-deps "$package"
gateway/bin/python -c 'from importlib.util import find_spec as f; assert not (f("tensorflow") or f("keras"))'

"$full/python" - <<'PYTHON'
import soundfile

import bearing_zoo as bz
from bearing_zoo.datasets.simulated import simulate_rig_recording

recording = simulate_rig_recording("inner_007", 0).resample(48_000)
soundfile.write("pump.wav", recording.signal, 48_000, "FLOAT")
soundfile.write("short.wav", recording.signal[:6_000], 48_000, "FLOAT")
bz.export("spectral.cwru", "classifier.onnx")
PYTHON

compare_results() {
    "$full/bearing-zoo" "$@" --json > expected.json
    gateway/bin/bearing-zoo "$@" --json > actual.json
    grep --quiet '"verdict": "' actual.json
    cmp expected.json actual.json
}
compare_results predict gcos.cwru pump.wav
compare_results predict classifier.onnx pump.wav --scale 1000 --per-window
compare_results diagnose pump.wav short.wav --rpm 1797 --bearing 6205
compare_results diagnose pump.wav --rpm 1500:2100 --bearing 6205 --report report.html --overwrite
echo "The gateway installation gives the results of the full one."
