"""The splits of experiments, which hold out time, a condition, a bearing or a whole data set."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from bearing_zoo.datasets.base import Dataset, DatasetEntry, abbreviate_list
from bearing_zoo.datasets.cwru import SAMPLE_RATE
from bearing_zoo.datasets.labels import map_labels
from bearing_zoo.datasets.origins import find_origins
from bearing_zoo.datasets.splits import DataSplit, Segment, create_parts, split_acquisitions, split_recordings
from bearing_zoo.datasets.user_data import read_user_dataset
from bearing_zoo.errors import InputError, prefix_errors_with_source
from bearing_zoo.signal.recording import LabeledRecording
from bearing_zoo.signal.windowing import WINDOW_LENGTH, RateSpec

HOLD_OUTS = ("auto", "bearing", "bearing_model", "condition", "time")
_MAX_FOLD_COUNT = 5


def split_dataset(
    dataset: Dataset,
    hold_out: str = "auto",
    *,
    sample_rate: RateSpec = SAMPLE_RATE,
    seed: int = 0,
    test_values: Collection[str] | None = None,
    test_dataset: Dataset | None = None,
    window_length: int = WINDOW_LENGTH,
) -> DataSplit:
    """Read the labeled recordings of `dataset`, and split them into training, validation and test parts.

    Args:
        dataset (Dataset): The recordings.
        hold_out (str): What the test part has and the others lack: "bearing", "bearing_model", "condition"
            or "time". Defaults to "auto", the strictest of bearing, condition, recording and time that
            leaves every class in every part.
        sample_rate (float | callable): The model's rate in Hz, or its function of rpm. Defaults to 12,000.
        seed (int): Consecutive seeds hold out consecutive values. Defaults to 0.
        test_values (collection of str | None): The values to hold out, whatever the seed. Defaults to None.
        test_dataset (Dataset | None): A data set to test on instead. If its labels are not all classes of
            `dataset`, both are relabeled by fault location. Defaults to None.
        window_length (int): The model's window length in samples. Defaults to 1,024.

    Returns:
        The segments of each part, with a `description` of the split.

    Raises:
        InputError: If the data does not allow the split, or its parts would share samples.

    Examples:
        >>> import bearing_zoo as bz
        >>> dataset = bz.load_dataset("simulated").select(label=["healthy", "inner_007"])
        >>> split_dataset(dataset, seed=1).description
        'Split by condition: tested on 1hp, which training lacks. The test bearings are training bearings.'
    """
    with prefix_errors_with_source(dataset.name):
        if hold_out not in HOLD_OUTS:
            raise InputError(f"hold_out must be one of {', '.join(HOLD_OUTS)}. Received: {hold_out!r}.")
        if test_dataset is not None and hold_out != "auto":
            raise InputError(f"test_dataset is the test part, so {hold_out=} does not apply. Remove one.")
        if test_values is not None and hold_out in ("auto", "time"):
            raise InputError("test_values requires hold_out to be bearing, bearing_model or condition.")
        splitter = _Splitter(dataset, sample_rate, window_length)
        if test_dataset is not None:
            return splitter.hold_out_dataset(test_dataset)
        if hold_out == "time":
            return splitter.hold_out_time()
        if hold_out == "auto":
            return splitter.hold_out_strictest(seed)
        values = [test_values] if isinstance(test_values, str | int) else test_values
        return splitter.hold_out_values(hold_out, seed, None if values is None else list(map(str, values)))


class _Splitter:
    def __init__(self, dataset: Dataset, sample_rate: RateSpec, window_length: int) -> None:
        self.sample_rate, self.window_length = sample_rate, window_length
        self.entries = self._read_entries(dataset)
        self.labels = {item.label for item in self.entries}
        if len(self.labels) < 2:
            raise InputError(f"has only the class {min(self.labels)!r}. Give recordings of two or more.")

    def hold_out_strictest(self, seed: int) -> DataSplit:
        has_spare_bearing = any(len(values) > 1 for values in self._get_class_values("bearing").values())
        with suppress(InputError):
            split = self.hold_out_values("bearing" if has_spare_bearing else "condition", seed)
            if {segment.parent.label for segment in split.parts["test"]} == self.labels:
                return split
        # This holds out bearings for the classes that have several, and recordings or time for the others.
        items = list(self.entries)
        return split_recordings(
            items, [0] * len(items), self.sample_rate, seed, window_length=self.window_length
        )

    def hold_out_time(self) -> DataSplit:
        parts = split_acquisitions(find_origins(list(self.entries)), self.sample_rate, self.window_length)
        description = "Split in time, 60/20/20. The test bearings and conditions are those of training."
        return DataSplit(create_parts(parts, self.labels, self.sample_rate, self.window_length), description)

    def hold_out_values(self, hold_out: str, seed: int, values: Sequence[str] | None = None) -> DataSplit:
        all_values = {item: self._get_value(item, hold_out) for item in self.entries}
        if unknown := [item for item, value in all_values.items() if value is None]:
            raise InputError(
                f"{self.entries[unknown[0]].name} has no {'group' if hold_out == 'bearing' else hold_out}, "
                f"which {hold_out=} requires. Give every recording one, or choose another hold_out."
            )
        available = list(dict.fromkeys(map(str, all_values.values())))
        if values is None:
            values = (
                self._select_bearings(seed)
                if hold_out == "bearing"
                else self._select_value(hold_out, available, seed)
            )
        elif not values or not set(values) <= set(available):
            raise InputError(f"test_values must be among {abbreviate_list(available)}. Received: {values}.")
        test = [item for item, value in all_values.items() if value in values]
        train = [item for item, value in all_values.items() if value not in values]
        name = hold_out.replace("_", " ")
        if missing := self.labels - {item.label for item in train}:
            raise InputError(
                f"holding out the {name} {abbreviate_list(values)} leaves the class {min(missing)!r} without "
                "training data. Leave that class out, or choose another hold_out."
            )
        description = f"Split by {name}: tested on {abbreviate_list(values)}, which training lacks."
        if test_groups := {item.group for item in test} - {None}:
            shared_groups = test_groups & {item.group for item in train}
            quantifier = "The" if shared_groups == test_groups else "Some"
            description += f" {quantifier} test bearings are training bearings." if shared_groups else ""
        return self._create_split(train, test, description)

    def hold_out_dataset(self, test_dataset: Dataset) -> DataSplit:
        test = list(self._read_entries(test_dataset))
        label_map, class_map = map_labels([item.label for item in test], sorted(self.labels))
        description = f"Split by data set: tested on all of {test_dataset.name}."
        if any(name != target for name, target in (label_map | class_map).items()):
            description += " The classes are fault locations."
        train = [replace(item, label=class_map[item.label]) for item in self.entries]
        return self._create_split(
            train, [replace(item, label=label_map[item.label]) for item in test], description
        )

    def _read_entries(self, dataset: Dataset) -> dict[LabeledRecording, DatasetEntry]:
        """Map each labeled recording, without duplicates, to its entry."""
        validated = read_user_dataset(dataset.read())
        entries = dict(zip(validated.recordings, (e for e in dataset if e.label is not None), strict=True))
        validated.drop_unusable(self.sample_rate, self.window_length)
        validated.get_class_names()
        validated.log_errors()
        return {item: entries[item] for item in validated.recordings}

    def _get_value(self, item: LabeledRecording, hold_out: str) -> str | None:
        value = item.group if hold_out == "bearing" else getattr(self.entries[item], hold_out)
        return None if value is None else str(value)

    def _get_class_values(self, hold_out: str) -> dict[str, list[str]]:
        values = defaultdict(set)
        for item in self.entries:
            values[item.label].add(str(self._get_value(item, hold_out)))
        return {label: sorted(values[label]) for label in sorted(values)}

    def _select_bearings(self, seed: int) -> list[str]:
        """Return one of up to five folds of each class's bearings. A bearing can have several classes."""
        class_bearings = sorted(self._get_class_values("bearing").values(), key=len)
        selected: list[str] = []
        for bearings in class_bearings:
            if set(selected).isdisjoint(bearings):
                fold_count = min(len(bearings), _MAX_FOLD_COUNT)
                selected += bearings[seed % fold_count :: fold_count]
        return sorted(selected)

    def _select_value(self, hold_out: str, available: list[str], seed: int) -> list[str]:
        """Select among the values that have several classes, and that no class needs for training."""
        class_values = self._get_class_values(hold_out).values()
        candidates = [
            v
            for v in available
            if [v] not in class_values and sum(v in values for values in class_values) > 1
        ]
        if not candidates:
            raise InputError(
                f"no {hold_out} of {abbreviate_list(available)} has two classes that also occur in another. "
                "Choose another hold_out."
            )
        return [candidates[seed % len(candidates)]]

    def _create_split(
        self, train: list[LabeledRecording], test: list[LabeledRecording], description: str
    ) -> DataSplit:
        """The last fifth of each training recording is validation data, so training keeps all bearings."""
        origins = find_origins(train + test)
        train_items = {origins[item].acquisition_id: item for item in train}
        for item in test:
            if other := train_items.get(origins[item].acquisition_id):
                raise InputError(
                    f"the test recording {item.recording.source} shares its file or its samples with the "
                    f"training recording {other.recording.source}. Remove one, or choose another split."
                )
        first, second, validation = split_acquisitions(
            {item: origins[item] for item in train}, self.sample_rate, self.window_length
        )
        labels = {item.label for item in train}
        parts = create_parts([first + second, validation], labels, self.sample_rate, self.window_length)
        parts["test"] = [Segment(item, 0, len(item.recording.signal)) for item in test]
        if untested := sorted(labels - {item.label for item in test}):
            description += f" The test part has no {', '.join(untested)}."
        return DataSplit(parts, description)
