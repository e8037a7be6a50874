import numpy as np
import pytest
from sklearn import metrics as reference

from maryada.runs.metrics import compute_confusion_matrix, compute_metrics, compute_split_metrics, get_selection_score


@pytest.mark.parametrize("seed", range(20))
def test_every_metric_equals_scikit_learns(seed):
    generator = np.random.default_rng(seed)
    class_count = int(generator.integers(2, 9))
    targets, predicted_labels = generator.integers(
        0, class_count, (2, int(generator.integers(3, 40)))
    )  # few rows, so classes can be absent
    names = [f"c{index}" for index in range(class_count)]
    expected = {"accuracy": reference.accuracy_score(targets, predicted_labels)}
    for average in ("macro", "weighted"):
        values = reference.precision_recall_fscore_support(targets, predicted_labels, average=average, zero_division=0)
        expected |= {
            f"{average}_{name}": value for name, value in zip(("precision", "recall", "f1"), values, strict=False)
        }
    values = reference.precision_recall_fscore_support(
        targets, predicted_labels, labels=range(class_count), zero_division=0
    )
    for metric, column in zip(("precision", "recall", "f1"), values, strict=False):
        expected |= {f"{metric}/{name}": value for name, value in zip(names, column, strict=True)}
    present = sorted(set(targets))
    if len(present) < class_count:
        missing = tuple(f"/{name}" for index, name in enumerate(names) if index not in present)
        expected = {
            key: value for key, value in expected.items() if not key.startswith("macro") and not key.endswith(missing)
        }
        if len(present) > 1:
            expected["present_class_f1"] = reference.f1_score(
                targets, predicted_labels, labels=present, average="macro"
            )
    assert compute_metrics(compute_confusion_matrix(targets, predicted_labels, class_count), names) == pytest.approx(
        expected
    )


def compute_validation_metrics(unseen_matrix, seen_matrix):
    unseen_matrix = np.array(unseen_matrix)
    metrics = compute_split_metrics(unseen_matrix + seen_matrix, unseen_matrix, "abc"[: len(unseen_matrix)])
    return {f"val/{key}": value for key, value in metrics.items()}


def test_selection_uses_unseen_rows_unless_the_protocol_asks_for_all():
    metrics = compute_validation_metrics([[1, 1], [1, 1]], np.diag([6, 6]))
    assert get_selection_score(metrics, {}) == get_selection_score(metrics, {}, "accuracy") == 0.5
    assert get_selection_score(metrics, {"data.select_on": "all"}) == 0.875


def test_selection_averages_the_present_classes_when_unseen_rows_lack_one():
    metrics = compute_validation_metrics([[2, 0, 2], [0, 4, 0], [0, 0, 0]], np.diag([9, 9, 9]))
    assert "val/macro_f1_unseen" not in metrics and metrics["val/missing_class_unseen/c"] == 1
    assert get_selection_score(metrics, {}) == pytest.approx((2 / 3 + 1) / 2)


@pytest.mark.parametrize("unseen_matrix", [[[5, 1], [0, 0]], [[0, 0], [0, 0]]])
def test_selection_never_falls_back_to_seen_rows(unseen_matrix):
    metrics = compute_validation_metrics(unseen_matrix, np.diag([6, 6]))
    assert "val/macro_f1" in metrics
    assert get_selection_score(metrics, {}) is get_selection_score(metrics, {}, "accuracy") is None
