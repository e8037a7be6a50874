"""The self-training stage: a TF-IDF student is fitted on a teacher's labels for the target's unlabelled texts.

The saved model averages both. The student learns the target's own words, which a teacher that was trained on another
language knows only roughly.
"""

__lazy_modules__ = ["maryada.training.fit_classical"]

import logging
import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from maryada.config.schema import Config
from maryada.corpus.rows import Corpus
from maryada.errors import MaryadaError
from maryada.files import link_or_copy
from maryada.inference.classifier import Classifier
from maryada.models.decision import compute_log_odds
from maryada.models.ensemble import get_member_directory
from maryada.models.manifest import Manifest
from maryada.stages.corpus_loader import hash_rows
from maryada.stages.protocol import Stage, StageContext, StageResult
from maryada.terminal import ProgressBar
from maryada.training.fit_classical import fit_and_save

log = logging.getLogger(__name__)


class SelfTrainingStage(Stage):
    def validate(self, config: Config, corpus: Corpus) -> None:
        assert config.self_training is not None
        if not corpus.classes.binary:
            raise MaryadaError("self_training needs a task that is abusive or not. For your own files: data.positive=.")
        if (text_count := len({row.clean for row in corpus.unlabelled})) < 2:
            raise MaryadaError(
                f"self_training reads the training texts that k shots leave over, and k={config.k} leaves too few: "
                f"{text_count}."
            )
        if config.k == 0 and config.self_training.share is None:
            raise MaryadaError(
                "At k=0 nothing corrects the teacher's bias, which a student would amplify. "
                "Set the expected fraction of abusive texts, as in self_training.share=0.4."
            )

    def get_identity(self, config: Config, corpus: Corpus) -> str:
        return hash_rows(corpus.unlabelled)

    def run(self, context: StageContext) -> StageResult:
        settings, corpus, teacher = context.config.self_training, context.corpus, context.inputs["parent"]
        assert settings is not None
        start_time = time.perf_counter()
        teacher_log_odds = _predict_log_odds(teacher.model, context)
        threshold = 0.0 if settings.share is None else float(np.quantile(teacher_log_odds, 1 - settings.share))
        indices_by_class = select_confident_indices(teacher_log_odds - threshold, settings.keep)
        pseudo_labelled = [
            corpus.unlabelled[index]._replace(label=label)
            for label, indices in zip(corpus.classes.names, indices_by_class, strict=True)
            for index in indices
        ]
        counts = f"{len(pseudo_labelled):,}", f"{len(teacher_log_odds):,}"
        log.info("The student learns from %s model-labelled texts of %s.", *counts)

        shutil.copytree(teacher.model, get_member_directory(context.run.model, 0), copy_function=link_or_copy)
        student_directory = get_member_directory(context.run.model, 1)
        student_directory.mkdir()
        student_corpus = replace(corpus, train=corpus.train + pseudo_labelled)
        student = fit_and_save(student_directory, settings.student, student_corpus, context.config.seed)
        Manifest("classical", corpus.classes, corpus.normaliser, student.spec).write(student_directory)

        # The student's log-odds are scaled to the teacher's standard deviation, so that both have equal weight.
        scale = float(teacher_log_odds.std() / _predict_log_odds(student_directory, context).std())
        spec = {"weights": [0.5, 0.5 * scale], "offset": -0.5 * threshold}
        cost = {
            "trainable_parameters": teacher.record["cost"]["trainable_parameters"]
            + student.cost["trainable_parameters"],
            "train_seconds": time.perf_counter() - start_time,
        }
        return StageResult(Manifest("self_trained", corpus.classes, corpus.normaliser, spec), cost, corpus.unlabelled)


def select_confident_indices(margins: np.ndarray, keep: float) -> list[np.ndarray]:
    """Return, for each sign of `margins`, the indices of the `keep` fraction with the largest magnitude."""
    sides = [np.flatnonzero(margins <= 0), np.flatnonzero(margins > 0)]
    if not all(map(len, sides)):
        raise MaryadaError(
            "The teacher gives every unlabelled text the same label, so a student could learn nothing. "
            "Set the expected fraction of abusive texts, as in self_training.share=0.4."
        )
    return [side[np.argsort(-abs(margins[side]), kind="stable")[: max(round(keep * len(side)), 1)]] for side in sides]


def _predict_log_odds(model_directory: Path, context: StageContext) -> np.ndarray:
    texts = [row.text for row in context.corpus.unlabelled]
    with ProgressBar("Labelling", len(texts)) as bar:
        classifier = Classifier.open(model_directory, context.load_options)
        return compute_log_odds(classifier.predict_proba(texts, bar.update))
