"""The start-up time of the commands, and their scaling with input size."""

import random
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.harness import BenchmarkContext, ResultRow, run_maryada
from maryada.runs.run_directory import find_runs
from maryada.tables.writer import write_table
from tests.report.synthetic_runs import make_predictions, make_rows, make_run


def benchmark_startup(context: BenchmarkContext) -> Iterator[ResultRow]:
    """Help, `runs`, invalid commands and a classical prediction: the median of five."""
    run_maryada("train", *context.data_overrides, "model=svm", f"output_dir={context.directory}")
    commands = {
        "--help": (["--help"], 0),
        "train --help": (["train", "--help"], 0),
        "runs": (["runs", context.directory], 0),
        "a mistyped command": (["trian"], 2),
        "a mistyped override": (["train", "encodre=xlmr"], 1),
        "predict, one text, SVM": (["predict", find_runs(context.directory)[0].path, "--text", "नमस्ते"], 0),
    }
    for name, (arguments, status) in commands.items():
        yield {
            "command": name,
            "seconds": sorted(run_maryada(*arguments, expected_status=status).seconds for _ in range(5))[2],
        }


def benchmark_scaling(context: BenchmarkContext) -> Iterator[ResultRow]:
    """The commands that read a file, with an SVM, on 10,000 rows and on ten times as many."""
    for row_count in (context.size or 10_000, 10 * (context.size or 10_000)):
        file, directory = write_synthetic_corpus(context, row_count), context.directory / f"runs-{row_count}"
        settings = [f"data.train={file}", "model=svm", f"output_dir={directory}"]
        edits = [
            "augment=edits",
            "augment.rows=all",
            "augment.methods.edits.masked_lm=null",
            "-o",
            directory / "new.csv",
        ]
        results = {"audit": run_maryada("audit", *settings), "augment": run_maryada("augment", *settings, *edits)}
        results["train"] = run_maryada("train", *settings)
        run = find_runs(directory)[0].path
        results["predict"] = run_maryada("predict", run, file, "-o", directory / "out.csv")
        results["evaluate"] = run_maryada("evaluate", run, file)
        results["report"] = run_maryada("report", directory)
        for name, result in results.items():
            yield {"command": name, "rows": row_count, "seconds": result.seconds, "peak GB": result.peak_gb}


def benchmark_report(context: BenchmarkContext) -> Iterator[ResultRow]:
    """A report with figures on 500 synthetic runs: 100 systems with five draws each, on 375 test rows."""
    rows = make_rows(context.size or 375)
    grid = product(range(5), (5, 10, 20, 50, 100), ("frozen", "lora", "qlora", "full"), range(5))
    for seed, (encoder_index, k, adapter, shot_seed) in enumerate(grid):
        settings = {"encoder": f"encoder{encoder_index}", "k": k, "adapter": adapter, "shot_seed": shot_seed}
        make_run(make_predictions(rows, seed=seed, seen_count=5), directory=context.directory, **settings)
    result = run_maryada("report", context.directory)
    yield {"command": "report", "rows": len(rows), "seconds": result.seconds, "peak GB": result.peak_gb}


def write_synthetic_corpus(context: BenchmarkContext, row_count: int) -> Path:
    """Write `row_count` distinct rows: real comments, each extended with two random words of the corpus."""
    rows, generator, path = (
        context.load_corpus().train,
        random.Random(context.seed),
        context.directory / f"grown-{row_count}.csv",
    )
    words = [word for row in rows for word in row.clean.split()]
    new_rows = (
        [" ".join([row.clean, *generator.sample(words, 2)]), row.label] for row in generator.choices(rows, k=row_count)
    )
    write_table(path, ["text", "label"], new_rows, exact=True)
    return path
