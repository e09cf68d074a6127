"""The recordings that an experiment's runs need, real or simulated."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bearing_zoo.datasets import cwru
from bearing_zoo.datasets.simulated import simulate_rig_recording
from bearing_zoo.runner.store import compute_digest
from bearing_zoo.signal.recording import Recording

SIMULATED = "simulated"


@dataclass(frozen=True, eq=False)
class RigLoad:
    """One recording for each class at one load, and the names of files that differ from the official ones."""

    recordings: list[Recording]
    unofficial: list[str]

    @cached_property
    def checksum(self) -> str:
        return compute_data_checksum(self.recordings)


def read_loads(loads: Iterable[int], data: str | Path | None, end: str = "drive") -> dict[int, RigLoad]:
    if data == SIMULATED:
        return {
            load: RigLoad([simulate_rig_recording(label, load) for label in cwru.CLASSES], [])
            for load in loads
        }
    files = {load: cwru.get_class_files(load, end) for load in loads}
    paths = cwru.locate_cwru_files([file for group in files.values() for file in group], data)
    return {
        load: RigLoad(
            [cwru.read_cwru_file(paths[file.number], file) for file in group],
            [
                paths[file.number].name
                for file in group
                if not cwru.is_official_file(paths[file.number], file)
            ],
        )
        for load, group in files.items()
    }


def compute_data_checksum(recordings: Iterable[Recording]) -> str:
    return compute_digest([recording.compute_checksum() for recording in recordings])
