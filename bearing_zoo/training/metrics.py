"""Classification metrics, computed by scikit-learn."""

import numpy as np
from sklearn import metrics


def compute_confusion_matrix(labels: np.ndarray, predictions: np.ndarray, num_classes: int) -> np.ndarray:
    """Return the counts, with true classes as rows and predicted classes as columns."""
    return metrics.confusion_matrix(labels, predictions, labels=np.arange(num_classes))


def compute_scores(confusion: np.ndarray) -> dict[str, float]:
    """Return accuracy, and macro precision, recall and F1 over the classes that occur or were predicted."""
    cells = np.nonzero(confusion)
    accuracy = metrics.accuracy_score(*cells, sample_weight=confusion[cells])
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        *cells, average="macro", sample_weight=confusion[cells], zero_division=0
    )
    return {"accuracy": accuracy, "precision": precision, "recall": recall, "f1": f1}
