"""The decision stage: the parent's model with a threshold or a temperature. It trains nothing."""

import logging
from dataclasses import replace

from maryada.config.schema import Config
from maryada.corpus.rows import Corpus
from maryada.errors import MaryadaError
from maryada.models.decision import DecisionConfig
from maryada.runs.predictions import FILES, Predictions
from maryada.stages.protocol import Stage, StageContext, StageResult

log = logging.getLogger(__name__)


class DecisionStage(Stage):
    def validate(self, config: Config, corpus: Corpus) -> None:
        decision_config = DecisionConfig(**config.decision.model_dump())
        decision_config.validate(corpus.classes.binary)
        if decision_config.needs_rows and not corpus.val:
            raise MaryadaError(
                "decision.calibrate and decision.aim need held-out rows, and this run has no validation split. "
                "Select on a run that has one, and set its decision.threshold= or decision.temperature= here."
            )

    def run(self, context: StageContext) -> StageResult:
        decision_config = DecisionConfig(**context.config.decision.model_dump())
        decision = decision_config.fixed_decision
        if decision_config.needs_rows:
            predictions = Predictions.read(context.inputs["parent"].path / FILES["val"])
            is_unseen = ~predictions.seen
            decision = decision_config.fit(predictions.probabilities[is_unseen], predictions.targets[is_unseen])
            log.info(
                "Selected on %d validation rows, whose score is therefore optimistic: %s", is_unseen.sum(), decision
            )
        return StageResult(replace(context.copy_parent_model(), decision=decision))
