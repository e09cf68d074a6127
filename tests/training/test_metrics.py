import numpy as np
import pytest
from sklearn import metrics

from bearing_zoo.training.metrics import compute_confusion_matrix, compute_scores


def test_confusion_matrix_has_true_classes_as_rows():
    confusion = compute_confusion_matrix(np.array([0, 0, 1]), np.array([0, 1, 1]), 3)
    assert confusion.tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_scores_from_confusion_matrix_match_scores_from_labels(seed):
    rng = np.random.default_rng(seed)
    labels, predictions = rng.integers(0, 4, 30), rng.integers(1, 5, 30)
    expected = metrics.precision_recall_fscore_support(labels, predictions, average="macro", zero_division=0)
    actual = compute_scores(compute_confusion_matrix(labels, predictions, 6))
    assert list(actual.values()) == pytest.approx([np.mean(labels == predictions), *expected[:3]])
