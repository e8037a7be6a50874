"""`maryada train` against the tuned Trainer."""

from collections.abc import Iterator

from benchmarks import WARMUP_STEPS
from benchmarks.harness import (
    BenchmarkContext,
    ResultRow,
    call_in_subprocess,
    compare_peak_memory,
    compare_times,
    run_maryada,
)
from maryada.runs.run_directory import find_runs

_ROW_COUNT = 3200  # grouping by length sorts chunks of 50 batches, so this is a whole number of chunks
_SHOTS, _DRAWS = (5, 10, 50), range(5)


def benchmark_lora(context: BenchmarkContext) -> Iterator[ResultRow]:
    """50 steps of LoRA on every linear layer."""
    yield _compare_training(context, "lora", _ROW_COUNT, context.size or 50)


def benchmark_full(context: BenchmarkContext) -> Iterator[ResultRow]:
    """50 steps of full fine-tuning."""
    yield _compare_training(context, "full", _ROW_COUNT, context.size or 50)


def benchmark_frozen(context: BenchmarkContext) -> Iterator[ResultRow]:
    """A head on a frozen encoder, for 320 rows, against running the encoder in each of 25 epochs."""
    row_count = context.size or 320
    yield _compare_training(context, "frozen", row_count, 25 * -(-row_count // 16))


def benchmark_sweep(context: BenchmarkContext) -> Iterator[ResultRow]:
    """k = 0, 5, 10, 50 with five draws from a given source model, as whole commands."""
    run, exported = context.ensure_model()
    shot_files = [
        context.write_rows(f"{k}-{draw}", context.load_corpus(f"k={k}", f"shot_seed={draw}").train)
        for k in _SHOTS
        for draw in _DRAWS
    ]
    baseline = call_in_subprocess(
        "stock_training.run_sweep",
        source=exported,
        shot_files=[None, *shot_files],
        test=context.write_rows("test", context.load_corpus().test),
    )
    grid = [f"k={','.join(map(str, (0, *_SHOTS)))}", f"shot_seed={','.join(map(str, _DRAWS))}"]
    candidate = run_maryada(
        "train", "-m", *context.data_overrides, f"source_run={run}", *grid, f"output_dir={context.directory}"
    )
    yield compare_times(baseline.seconds, candidate.seconds) | compare_peak_memory(baseline, candidate)


def _compare_training(context: BenchmarkContext, adapter: str, row_count: int, step_count: int) -> ResultRow:
    file = context.write_sample(row_count)
    baseline = call_in_subprocess(
        "stock_training.train", encoder=context.encoder, adapter=adapter, file=file, step_count=step_count
    )
    data = [
        f"data.train={file}",
        "data.val=none",
        "data.test=none",
        f"output_dir={context.directory}",
        f"seed={context.seed}",
    ]
    model = [f"encoder.name={context.encoder}", f"adapter={adapter}", "head=cls"]
    schedule = [f"trainer.max_steps={WARMUP_STEPS + step_count}", "curves._target_=benchmarks.warm_curves.WarmCurves"]
    candidate = run_maryada("train", *data, *model, *schedule)
    train_seconds = find_runs(context.directory)[0].record["cost"]["train_seconds"]
    return compare_times(baseline.result, train_seconds) | compare_peak_memory(baseline, candidate)
