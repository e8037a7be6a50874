"""Rendering the report as one self-contained HTML page without scripts."""

import base64
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from maryada.report import tables
from maryada.report.contents import Report
from maryada.report.stats import RESAMPLE_COUNT
from maryada.report.systems import SystemResult
from maryada.terminal import escape_controls, format_count

_MAX_MISCLASSIFICATIONS = 10


class Misclassification(NamedTuple):
    """A wrong `prediction` made by `run_count` runs of a system, with a mean probability of `confidence`."""

    text: str
    label: str
    prediction: str
    confidence: float
    run_count: int


def render_page(report: Report, include_texts: bool) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_escape_value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda data: Markup(base64.b64encode(data).decode()),
        "format_count": format_count,
    }
    return environment.get_template("page.html").render(
        report=report,
        omissions=tables.build_omission_table(report.omissions, include_texts),
        build_class_table=tables.build_class_table,
        find_misclassifications=find_confident_misclassifications if include_texts else None,
        resample_count=RESAMPLE_COUNT,
        version=version("maryada"),
    )


def _escape_value(value: object) -> object:
    return escape_controls(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def find_confident_misclassifications(system: SystemResult) -> list[Misclassification]:
    """Return the rows with the highest confidence in one wrong class, summed over the system's runs."""
    evaluation_set = system.evaluation_set
    row_indices = np.arange(len(evaluation_set.targets))
    confidence_sums, vote_counts = np.zeros((2, len(row_indices), len(evaluation_set.classes)))
    for predictions in system.prediction_sets:
        confidence_sums[row_indices, predictions.predicted_labels] += predictions.confidence
        vote_counts[row_indices, predictions.predicted_labels] += 1
    confidence_sums[row_indices, evaluation_set.targets] = 0
    wrong_labels, top_sums = confidence_sums.argmax(1), confidence_sums.max(1)
    return [
        Misclassification(
            evaluation_set.texts[index],
            evaluation_set.classes[evaluation_set.targets[index]],
            evaluation_set.classes[wrong_labels[index]],
            float(top_sums[index] / vote_counts[index, wrong_labels[index]]),
            int(vote_counts[index, wrong_labels[index]]),
        )
        for index in np.argsort(-top_sums, kind="stable")[:_MAX_MISCLASSIFICATIONS]
        if top_sums[index] > 0
    ]
