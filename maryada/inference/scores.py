"""Predict a split's rows, in the form that runs store and score."""

import numpy as np

from maryada.corpus.rows import Row
from maryada.inference.classifier import Classifier
from maryada.runs.predictions import Predictions
from maryada.runs.text_hashes import SeenTexts
from maryada.terminal import ProgressBar


def predict_rows(classifier: Classifier, rows: list[Row], seen: SeenTexts, split: str = "test") -> Predictions:
    """Return the predictions for `rows`, with a flag on each row whose text is in `seen`."""
    texts = [row.text for row in rows]
    with ProgressBar(f"Predicting {split}", len(rows)) as bar:
        probabilities = classifier.predict_proba(texts, bar.update)
    index_by_class = {name: index for index, name in enumerate(classifier.classes)}
    predicted_labels = np.array([index_by_class[name] for name in classifier.decide(probabilities)], dtype=int)
    return Predictions(classifier.classes, rows, probabilities, predicted_labels, seen.compute_seen_mask(texts, split))
