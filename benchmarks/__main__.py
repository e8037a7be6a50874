"""Time Maryada and the stock libraries alternately on the same texts. docs/speed.md gives the method."""

import argparse
from pathlib import Path

from benchmarks import commands, gpu, inference, training
from benchmarks.harness import BenchmarkContext
from maryada.runs.environment import get_hardware
from maryada.terminal import print_table

TASKS = {
    "lora": training.benchmark_lora,
    "full": training.benchmark_full,
    "frozen": training.benchmark_frozen,
    "sweep": training.benchmark_sweep,
    "predict": inference.benchmark_predict,
    "explain": inference.benchmark_explain,
    "startup": commands.benchmark_startup,
    "scaling": commands.benchmark_scaling,
    "report": commands.benchmark_report,
    "gpu": gpu.benchmark_gpu,
}


def main() -> None:
    listing = "\n".join(f"  {name:8} {task.__doc__}" for name, task in TASKS.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("corpora", nargs="*", default=["sample_hindi"])
    parser.add_argument("--data-dir", type=Path, default="data")
    parser.add_argument("--encoder", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--source", default="hasoc_hindi", help="trains the model to sweep from, predict and explain")
    parser.add_argument("--size", type=int, help="steps for lora and full, and otherwise rows")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    rows = []
    for corpus in options.corpora:
        with BenchmarkContext.open(corpus, options.data_dir, options.encoder, options.source, options.size) as context:
            for seed in range(options.rounds):
                rows += [{"corpus": corpus, **row} for row in TASKS[options.task](context.create_round(seed))]
    columns = list({name: None for row in rows for name in row})
    cells = ([f"{cell:.2f}" if isinstance(cell, float) else cell for cell in map(row.get, columns)] for row in rows)
    print_table(columns, cells, "{processor}, {cores} cores".format(**get_hardware()))


if __name__ == "__main__":
    main()
