"""scikit-learn estimators as plain arrays, which need no pickle and do not depend on the library's version."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from maryada.errors import MaryadaError
from maryada.models.classical.tfidf import Tfidf

_ARRAYS = "estimator.npz"
_DENSE_ROW_COUNT = 1024  # rows densified at a time for the trees


def save_classical(features: Tfidf, arrays: Mapping[str, Any], directory: Path) -> None:
    features.save(directory)
    np.savez(directory / _ARRAYS, **arrays)


def load_classical(directory: Path, feature_settings: Mapping[str, Any]) -> tuple[Tfidf, dict[str, np.ndarray]]:
    """Return the features and the estimator's arrays that `save_classical` wrote."""
    features = Tfidf.load(directory, feature_settings)
    with np.load(directory / _ARRAYS) as archive:
        return features, dict(archive)


def is_linear(arrays: Mapping[str, np.ndarray]) -> bool:
    """Return whether `arrays` hold a linear model. Otherwise they hold boosted trees."""
    return "weights" in arrays


def select_columns(arrays: Mapping[str, np.ndarray], mask: np.ndarray) -> dict[str, np.ndarray]:
    """Return the estimator for only the features where `mask` is true. It scores as if the others were zero."""
    if is_linear(arrays):
        return {**arrays, "weights": arrays["weights"][mask]}
    is_kept = mask[arrays["feature"]]
    return {
        **arrays,
        "feature": np.where(is_kept, mask.cumsum()[arrays["feature"]] - 1, 0),
        "threshold": np.where(is_kept, arrays["threshold"], np.inf),  # TF-IDF thresholds are positive: zero goes left
    }


def convert_to_arrays(estimator: Any, class_count: int) -> dict[str, np.ndarray]:
    """Convert a fitted linear model or `GradientBoostingClassifier` to the arrays that `compute_class_scores` reads."""
    class_arrays = {"classes": estimator.classes_, "class_count": np.array(class_count)}
    if hasattr(estimator, "coef_"):
        return {"weights": estimator.coef_.T.astype(np.float32), "bias": estimator.intercept_, **class_arrays}
    if not hasattr(estimator, "init_"):
        raise MaryadaError(
            f"model.estimator must be a linear model or gradient boosting; got {type(estimator).__name__}."
        )
    trees = [regressor.tree_ for regressor in estimator.estimators_.ravel()]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = np.concatenate(
        [np.stack([tree.children_left, tree.children_right], 1) + root for tree, root in zip(trees, roots, strict=True)]
    )
    feature = np.concatenate([tree.feature for tree in trees])
    leaves = np.flatnonzero(feature < 0)
    children[leaves] = leaves[:, None]  # a leaf is its own child, so that every traversal has the same depth
    arrays = {
        "roots": roots.reshape(estimator.estimators_.shape),  # [stages, outputs]
        "children": children,
        "feature": np.maximum(feature, 0),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": estimator.learning_rate * np.concatenate([tree.value.ravel() for tree in trees]),
        "depth": np.array(max(tree.max_depth for tree in trees)),
    }
    zero_row = sparse.csr_matrix((1, estimator.n_features_in_), dtype=np.float32)
    bias = estimator.decision_function(zero_row).ravel() - _evaluate_trees(arrays, zero_row)[0]
    return {**arrays, **class_arrays, "bias": bias}


def compute_class_scores(arrays: Mapping[str, np.ndarray], features: sparse.csr_matrix) -> np.ndarray:
    """Return the estimator's decision function [texts, classes]. A class absent from training scores -inf."""
    outputs = features @ arrays["weights"] if is_linear(arrays) else _evaluate_trees(arrays, features)
    outputs = outputs + arrays["bias"]
    scores = np.full((len(outputs), int(arrays["class_count"])), -np.inf)
    scores[:, arrays["classes"]] = outputs if outputs.shape[1] > 1 else np.hstack([-outputs, outputs]) / 2
    return scores


def _evaluate_trees(arrays: Mapping[str, np.ndarray], features: sparse.csr_matrix) -> np.ndarray:
    """Return the sum of the trees' leaf values [texts, outputs]."""
    used_features, column_by_node = np.unique(arrays["feature"], return_inverse=True)
    features, sums = features[:, used_features], []
    for start in range(0, features.shape[0], _DENSE_ROW_COUNT):
        dense = features[start : start + _DENSE_ROW_COUNT].toarray()
        row_indices = np.arange(len(dense))[:, None, None]
        nodes = np.broadcast_to(arrays["roots"], (len(dense), *arrays["roots"].shape))  # [texts, stages, outputs]
        for _ in range(int(arrays["depth"])):
            is_right = dense[row_indices, column_by_node[nodes]] > arrays["threshold"][nodes]
            nodes = arrays["children"][nodes, is_right.astype(int)]
        sums.append(arrays["value"][nodes].sum(1))
    return np.concatenate(sums)
