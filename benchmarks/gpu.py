"""The GPU benchmark, on random weights of the real shapes, with nothing to download."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace

from benchmarks import training
from benchmarks.harness import BenchmarkContext, ResultRow, call_in_subprocess

_MEMORY_VARIANTS = {", batch 8": {"batch_size": 8}, ", activation checkpointing": {"checkpointing": True}}


def benchmark_gpu(context: BenchmarkContext) -> Iterator[ResultRow]:
    """Peak memory by encoder and adapter, operators per step, and speed. Without a GPU, estimates of the first two."""
    os.environ["HF_HUB_OFFLINE"] = "1"  # importing peft can make bitsandbytes contact the Hub
    setup = call_in_subprocess("counting.prepare_benchmark", directory=context.directory).result
    for shape in setup["shapes"]:
        for name, settings in ({"": {}} | (_MEMORY_VARIANTS if shape == "xlmr" else {})).items():
            peaks = call_in_subprocess(
                "counting.measure_peak_memory", shape=shape, directory=context.directory / shape, **settings
            ).result
            yield {"device": setup["device"], "of": f"{shape}{name}: peak GB", **peaks}
        if shape == "xlmr" and setup["has_gpu"]:
            for task_name, task in (("lora", training.benchmark_lora), ("full", training.benchmark_full)):
                task_context = replace(
                    context, encoder=str(context.directory / shape), directory=context.directory / task_name
                )
                yield from ({"device": setup["device"], "of": task_name, **row} for row in task(task_context))
        shutil.rmtree(context.directory / shape)
    for side in ("baseline", "maryada"):
        counts = call_in_subprocess(
            "counting.count_operators", side=side, file=context.write_sample(800), directory=context.directory
        ).result
        yield {"device": setup["device"], "of": f"{side}: a LoRA step", **counts}
