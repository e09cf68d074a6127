import subprocess
import sys

import pytest

import bearing_zoo as bz

PROGRAM = """
import contextlib, sys
from bearing_zoo.cli import main
assert "tensorflow" not in sys.modules
with contextlib.suppress(SystemExit):
    main()
import tensorflow as tf
tf.get_logger().error("logged after the export")
"""


def test_export_is_silent_and_leaves_the_tensorflow_logger_usable(tmp_path):
    """TensorFlow is first imported while `bz.export` suppresses standard error."""
    pytest.importorskip("ai_edge_litert")
    bz.save_model(bz.create_model("bp"), tmp_path / "m.keras")
    arguments = ["export", "m.keras", "--format", "litert-int8", "--out", "edge/m.tflite"]
    command = [sys.executable, "-c", PROGRAM, *arguments]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    path_line, difference_line = process.stdout.splitlines()
    assert path_line == "Wrote edge/m.tflite (litert-int8)."
    assert difference_line.endswith("on average.")
    assert [path.name for path in (tmp_path / "edge").iterdir()] == ["m.tflite"]
    assert set(process.stderr.splitlines()) == {"ERROR:tensorflow:logged after the export"}
