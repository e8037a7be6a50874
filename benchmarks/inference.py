"""Predicting and explaining, against `transformers.pipeline` and Captum."""

__lazy_modules__ = ["maryada.inference.classifier"]

import time
from collections.abc import Iterator
from typing import Any

from benchmarks import read_column
from benchmarks.harness import (
    BenchmarkContext,
    ResultRow,
    call_in_subprocess,
    compare_peak_memory,
    compare_times,
    run_maryada,
)
from maryada.inference.classifier import Classifier


def benchmark_predict(context: BenchmarkContext) -> Iterator[ResultRow]:
    """10,000 unsorted comments, against the pipeline at its best batch size and dtype."""
    (run, exported), file = context.ensure_model(), context.write_sample(context.size or 10_000)
    best_settings = call_in_subprocess(
        "stock_inference.find_best_settings", model=exported, file=context.write_sample(128)
    ).result
    baseline = call_in_subprocess("stock_inference.predict", model=exported, file=file, **best_settings)
    command = run_maryada("predict", run, file, "-o", context.directory / "out.csv")
    api = call_in_subprocess("inference.time_classifier", model=run, file=file, method="predict_proba")
    yield {
        "through": "the command",
        **compare_times(baseline.seconds, command.seconds),
        **compare_peak_memory(baseline, command),
        **best_settings,
    }
    yield {
        "through": "Python",
        **compare_times(baseline.result, api.result["seconds"]),
        **compare_peak_memory(baseline, api),
        **best_settings,
    }


def benchmark_explain(context: BenchmarkContext) -> Iterator[ResultRow]:
    """8 comments to a completeness error of 5%, against Captum text by text, its steps doubling from 16 to 512."""
    (run, exported), file = context.ensure_model(), context.write_sample(context.size or 8)
    baseline = call_in_subprocess("stock_explanation.explain", model=exported, file=file)
    candidate = call_in_subprocess("inference.time_classifier", model=run, file=file, method="explain")
    sides = {"baseline": baseline.result, "maryada": candidate.result}
    within_tolerance = {
        f"{name} within 5%": sum(error <= 0.05 for error in side["errors"]) for name, side in sides.items()
    }
    yield (
        compare_times(baseline.result["seconds"], candidate.result["seconds"])
        | within_tolerance
        | compare_peak_memory(baseline, candidate)
    )


def time_classifier(model: str, file: str, method: str) -> dict[str, Any]:
    classifier = Classifier.load(model, precision="32-true" if method == "explain" else None)
    start = time.perf_counter()
    results = getattr(classifier, method)(read_column(file))
    return {
        "seconds": time.perf_counter() - start,
        "errors": [explanation.error for explanation in results if method == "explain"],
    }
