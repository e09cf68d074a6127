import logging
import os

import pytest

from bearing_zoo.utils.console import suppress_native_logs, suppress_stderr


@pytest.mark.parametrize("suppress", [suppress_stderr, suppress_native_logs])
def test_handler_created_in_the_block_writes_to_stderr_afterwards(suppress, capfd):
    with suppress():
        handler = logging.StreamHandler()  # As importing TensorFlow does.
        os.write(2, b"native\n")
    handler.emit(logging.makeLogRecord({"msg": "afterwards"}))
    assert capfd.readouterr().err == "afterwards\n"
