"""`transformers.pipeline`, used as its own docs show."""

import time
from typing import Any

import torch
import transformers

from benchmarks import read_column
from maryada.models.precision import DTYPES, choose_device, choose_precision


def find_best_settings(model: str, file: str) -> dict[str, Any]:
    batch_sizes = (8, 32, 128) if torch.cuda.is_available() else (1, 2, 4, 8, 32)
    seconds = {}
    for precision in {"32-true", choose_precision("auto", choose_device(), "xlm-roberta")}:
        pipeline = load_pipeline(model, precision)
        pipeline("warm up")
        seconds |= {(precision, batch_size): _time_pipeline(pipeline, file, batch_size) for batch_size in batch_sizes}
    return dict(zip(("precision", "batch_size"), min(seconds, key=seconds.__getitem__), strict=True))


def predict(model: str, file: str, precision: str, batch_size: int) -> float:
    return _time_pipeline(load_pipeline(model, precision), file, batch_size)


def load_pipeline(model: str, precision: str) -> Any:
    return transformers.pipeline("text-classification", model, dtype=DTYPES[precision], device=choose_device())


def _time_pipeline(pipeline: Any, file: str, batch_size: int) -> float:
    start = time.perf_counter()
    pipeline(read_column(file), batch_size=batch_size, truncation=True)
    return time.perf_counter() - start
