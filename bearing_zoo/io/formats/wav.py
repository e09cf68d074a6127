"""WAV files, read a block at a time. Integer samples are scaled to a full range of -1 to 1."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from bearing_zoo.errors import InputError
from bearing_zoo.io.channel import TRUNCATED_MESSAGE, Channel, LazySamples
from bearing_zoo.io.rates import FileRate

# Writers that stream leave a placeholder near 2**31 or 2**32. SoX rounds 0x7FFFF000 down to whole frames.
_PLACEHOLDER_LENGTHS = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))


def read_wav(path: Path) -> list[Channel]:
    import soundfile

    info = soundfile.info(path)
    if _is_truncated(path, info.extra_info):
        raise InputError(TRUNCATED_MESSAGE)

    def read_slice(channel_index: int, index: slice) -> np.ndarray:
        frames, _ = soundfile.read(path, -1, index.start or 0, index.stop, dtype="float32", always_2d=True)
        return np.ascontiguousarray(frames[:, channel_index])

    samples = [LazySamples(info.frames, partial(read_slice, index)) for index in range(info.channels)]
    return [Channel("", channel_samples, FileRate(float(info.samplerate))) for channel_samples in samples]


def _is_truncated(path: Path, libsndfile_log: str) -> bool:
    """libsndfile reads a truncated file without an error, and only logs the declared length."""
    with path.open("rb") as file:
        header = file.read(28)
    if header.startswith(b"RF64"):  # The `ds64` chunk holds the 64-bit RIFF size.
        return int.from_bytes(header[20:], "little", signed=True) > path.stat().st_size
    lengths = re.search(r"^data : (\d+) \(should be (\d+)\)", libsndfile_log, re.MULTILINE)
    if lengths is None:
        return False
    declared, actual = int(lengths[1]), int(lengths[2])
    return declared > actual and not any(declared in placeholders for placeholders in _PLACEHOLDER_LENGTHS)
