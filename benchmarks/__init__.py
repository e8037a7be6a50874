"""Benchmarks of Maryada against the stock libraries. Run `python -m benchmarks --help` from the checkout."""

import csv
from pathlib import Path

WARMUP_STEPS = 3  # excluded from the timing of both sides


def read_column(file: str, name: str = "text") -> list[str]:
    with Path(file).open(newline="", encoding="utf-8") as lines:
        return [row[name] for row in csv.DictReader(lines)]
