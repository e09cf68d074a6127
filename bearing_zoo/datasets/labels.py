"""Mapping class names between data sets, by the fault location that they name."""

import re
from collections.abc import Iterable

from bearing_zoo.errors import InputError

_WORDS_BY_LOCATION = {
    "healthy": ("healthy", "normal", "baseline", "good"),
    "inner": ("inner", "innerrace", "ir"),
    "outer": ("outer", "outerrace", "or"),
    "ball": ("ball", "roller"),
    "cage": ("cage",),
}
_LOCATIONS = {word: location for location, words in _WORDS_BY_LOCATION.items() for word in words}
# Words that negate a fault, or leave open whether it is present.
_QUALIFIERS = frozenset(
    {"no", "not", "non", "without", "free", "except", "absent", "ok", "intact", "undamaged"}
    | {"repaired", "replaced", "maybe", "possible", "possibly", "suspect", "suspected", "?"}
)
_WORD_PATTERN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|\?")  # Splits camel case too.
_IGNORED_PHRASE = re.compile(r"\b((ball|roller) ?bearings?|no \d+)\b")  # A bearing's type or number.
_HEALTHY_PHRASE = re.compile(r"\b(no (fault|defect|damage)s?|(fault|defect|damage) free)$")


def get_fault_location(label: str) -> str | None:
    """Return the location that `label` names, or None if it names none or is ambiguous.

    A location is healthy, inner, outer, ball or cage. Several are joined by "+" in that order.

    Examples:
        >>> [get_fault_location(label) for label in ("inner_007", "Normal", "OR+IR", "not inner", "pump")]
        ['inner', 'healthy', 'inner+outer', None, None]
    """
    text = " ".join(word.lower() for word in _WORD_PATTERN.findall(label)).replace("rolling element", "ball")
    words = _HEALTHY_PHRASE.sub("healthy", _IGNORED_PHRASE.sub("", text)).split()
    locations = {_LOCATIONS[word] for word in words if word in _LOCATIONS}
    # Between two words, "or" may be the conjunction and not the abbreviation of "outer race".
    has_conjunction = any(
        word == "or" and (before + after).isalpha() and (before in _LOCATIONS or after in _LOCATIONS)
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
    )
    if has_conjunction or _QUALIFIERS.intersection(words) or ("healthy" in locations and len(locations) > 1):
        return None
    return "+".join(location for location in _WORDS_BY_LOCATION if location in locations) or None


def map_labels(labels: Iterable[str], class_names: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return two mappings to common classes: of a test set's `labels`, and of a model's `class_names`.

    Both are the identity if every label is a class name. Otherwise each name becomes its fault location, or
    stays if it has none. Raises InputError if a label then matches no class.

    Examples:
        >>> map_labels(["IR"], ["healthy", "inner_007", "inner_014"])
        ({'IR': 'inner'}, {'healthy': 'healthy', 'inner_007': 'inner', 'inner_014': 'inner'})
    """
    label_map, class_map = ({name: name for name in names} for names in (labels, class_names))
    if label_map.keys() <= class_map.keys():
        return label_map, class_map
    label_map, class_map = (
        {name: get_fault_location(name) or name for name in names} for names in (label_map, class_map)
    )
    if unmatched := [label for label, location in label_map.items() if location not in class_map.values()]:
        raise InputError(
            f"The label {unmatched[0]!r} matches none of the classes ({', '.join(class_map)}) by name or by "
            "fault location. Rename it, or leave its recordings out."
        )
    return label_map, class_map
