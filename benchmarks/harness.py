"""The data and models of a benchmark, and timed subprocesses."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from maryada.config.compose import Composer
from maryada.config.request import compose_request
from maryada.corpus.rows import Corpus, Row
from maryada.runs.run_directory import find_runs
from maryada.stages.corpus_loader import load_corpus
from maryada.tables.writer import write_table

ResultRow = dict[str, Any]  # one row of the table that a benchmark prints


class ProcessResult(NamedTuple):
    seconds: float  # from the start of the process to its end
    peak_gb: float
    stdout: str

    @property
    def result(self) -> Any:
        return json.loads(self.stdout.splitlines()[-1])


@dataclass(frozen=True)
class BenchmarkContext:
    corpus: str
    data_dir: Path
    encoder: str
    source: str
    size: int | None
    directory: Path
    seed: int = 0

    @classmethod
    @contextmanager
    def open(cls, *settings: Any) -> Iterator[Self]:
        with tempfile.TemporaryDirectory() as directory:
            yield cls(*settings, Path(directory))

    def create_round(self, seed: int) -> Self:
        return replace(self, seed=seed, directory=self.directory / str(seed))

    @property
    def data_overrides(self) -> list[str]:
        return [f"data={self.corpus}", f"data_dir='{self.data_dir}'"]

    def load_corpus(self, *overrides: str) -> Corpus:
        return load_corpus(compose_request(Composer(), [*self.data_overrides, *overrides]).config, Composer())[1]

    def write_sample(self, row_count: int) -> Path:
        """Write a file of `row_count` training rows, all distinct if the corpus has enough."""
        rows = list({row.clean: row for row in self.load_corpus().train}.values())
        generator = random.Random(self.seed)
        return self.write_rows(
            f"{row_count}",
            generator.sample(rows, row_count) if len(rows) >= row_count else generator.choices(rows, k=row_count),
        )

    def write_rows(self, name: str, rows: Iterable[Row]) -> Path:
        """Write `rows` already normalised, so that both sides tokenise the same texts."""
        path = self.directory / f"{name}.csv"
        write_table(path, ["text", "label"], ([row.clean, row.label] for row in rows), exact=True)
        return path

    def ensure_model(self) -> tuple[Path, Path]:
        """Return a cached LoRA run of 200 steps on the source corpus, and its export for transformers."""
        output_directory = Path("outputs/benchmarks", f"{self.source}-{Path(self.encoder).name}")
        if not (output_directory / "exported").exists():
            settings = [f"data={self.source}", f"data_dir='{self.data_dir}'", f"encoder.name={self.encoder}"]
            run_maryada(
                "train", *settings, "head=cls", "trainer.max_steps=200", "test=false", f"output_dir={output_directory}"
            )
            run_maryada("export", find_runs(output_directory)[0].path, output_directory / "exported")
        return find_runs(output_directory)[0].path, output_directory / "exported"


def run_maryada(*arguments: object, expected_status: int = 0) -> ProcessResult:
    return _run_timed(["-m", "maryada", *map(str, arguments)], expected_status)


def call_in_subprocess(function: str, **arguments: Any) -> ProcessResult:
    """Call `module.function` of this package in a new process."""
    module, name = function.split(".")
    code = f"from benchmarks.{module} import {name} as f\n"
    code += "import json, sys; print(json.dumps(f(**json.loads(sys.argv[1]))))"
    return _run_timed(["-c", code, json.dumps(arguments, default=str)], 0)


def compare_times(baseline: float, candidate: float) -> ResultRow:
    return {"baseline s": baseline, "maryada s": candidate, "times as fast": baseline / candidate}


def compare_peak_memory(baseline: ProcessResult, candidate: ProcessResult) -> ResultRow:
    return {"baseline GB": baseline.peak_gb, "maryada GB": candidate.peak_gb}


def _run_timed(arguments: list[str], expected_status: int) -> ProcessResult:
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=stdout, stderr=stderr)
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(wait_status)
        stdout.seek(0), stderr.seek(0)
        if process.returncode != expected_status:
            sys.exit(stderr.read())
        return ProcessResult(seconds, usage.ru_maxrss * 1024 / 1e9, stdout.read())
