"""Ranking source rows and selecting their top words by the guide model's attributions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from maryada.augment.cache import CHUNK_SIZE, load_or_compute
from maryada.corpus.rows import Row
from maryada.explain.explanation import AttributionOptions, explain_texts
from maryada.inference.classifier import Classifier
from maryada.terminal import ProgressBar


@dataclass(frozen=True)
class GuidedRow:
    row: Row
    top_indices: Sequence[int] = ()  # indices of the words with the highest attribution


def rank_rows(
    rows: Sequence[Row], guide: Callable[[], Classifier], top_k: int, options: AttributionOptions, cache_directory: Path
) -> list[GuidedRow]:
    """Sort `rows` by the summed attribution of their `top_k` words to their label, in descending order."""

    def compute_attributions(chunk: Sequence[Row]) -> list[list[tuple[int, float]]]:
        explanations = explain_texts(guide(), [row.clean for row in chunk], [row.label for row in chunk], options)
        return [
            [(index, explanation.scores[index]) for index in explanation.get_top_indices(len(explanation.words))]
            for explanation in explanations
        ]

    rows, scored_rows = sorted(rows, key=lambda row: len(row.clean)), []
    with ProgressBar("Attributing", len(rows)) as progress_bar:
        for start in range(0, len(rows), CHUNK_SIZE):
            chunk = rows[start : start + CHUNK_SIZE]
            scores = load_or_compute(
                cache_directory, [(row.clean, row.label) for row in chunk], partial(compute_attributions, chunk)
            )
            for row, word_scores in zip(chunk, scores, strict=True):
                scored_rows.append(
                    (
                        -sum(score for _, score in word_scores[:top_k]),
                        GuidedRow(row, [index for index, _ in word_scores[:top_k]]),
                    )
                )
            progress_bar.update(len(chunk))
    return [guided_row for _, guided_row in sorted(scored_rows, key=lambda pair: pair[0])]
