"""How each job of a sweep ended, as stored in the sweep's directory."""

from dataclasses import asdict, dataclass
from pathlib import Path

from maryada.files import read_json, write_json

_OUTCOME = "outcome.json"


@dataclass(frozen=True)
class Outcome:
    """`run` is None if the job failed before it had a run."""

    number: int
    overrides: list[str]
    run: str | None
    error: str | None
    metrics: dict[str, float]  # at the job's end: a later job may score the same run on another test file

    def write(self, job_directory: Path) -> None:
        write_json(job_directory / _OUTCOME, asdict(self))


def read_outcomes(sweep_directory: Path) -> list[Outcome]:
    outcomes = (Outcome(**read_json(path)) for path in sweep_directory.rglob(_OUTCOME))
    return sorted(outcomes, key=lambda outcome: outcome.number)


def find_latest_sweep(output_directory: Path) -> Path:
    return max((output_directory / "hydra").glob("*/"), default=output_directory / "hydra")


def list_early_failures(output_directory: Path) -> list[Outcome]:
    """Return the jobs of the latest sweep that failed before they created a run directory."""
    return [
        outcome
        for outcome in read_outcomes(find_latest_sweep(output_directory))
        if outcome.error and not (outcome.run and (output_directory / "runs" / Path(outcome.run).name).exists())
    ]
