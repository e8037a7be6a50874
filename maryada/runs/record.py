"""The schema of `run.json`. A key is absent until the run reaches the step that writes it."""

__lazy_modules__ = ["pydantic"]

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

from pydantic import TypeAdapter, ValidationError

from maryada.errors import MaryadaError
from maryada.files import hash_json, read_json, require_format
from maryada.migration import migrate_record

FORMAT = 2

State = Literal["running", "finished", "failed", "interrupted"]


class Columns(TypedDict, total=False):
    """The short settings by which tables tell runs apart. None is a setting that does not apply."""

    data: str
    source: str | None
    model: str
    encoder: str | None
    adapter: str | None
    augment: str | None
    guidance: str | None
    k: int | str
    seed: int | None
    shot_seed: int | None
    fold: int | None


class DataRecord(TypedDict, total=False):
    checksum: str  # of the rows from which training and validation are drawn
    classes: dict[str, Any]
    rows: dict[str, int]  # by split
    dropped: dict[str, int]  # by split and reason
    irregular: dict[str, int]  # rows that were repaired while reading, by split and reason
    files: dict[str, str]  # file name to SHA-256
    credit: str
    terms: str


class Member(TypedDict):
    run: str
    weight: float


class RunRecord(TypedDict, total=False):
    format: int
    state: State
    error: str | None
    warnings: list[str]

    # Identity
    stage: str
    hash: str
    system: str  # shared by the runs that differ only by seed, draw or fold
    settings: dict[str, Any]
    components: dict[str, int]  # behaviour versions; an omitted component has version 1
    code: dict[str, str]  # checksums of the user's modules
    fingerprints: list[str]  # a hash of `components` and `code` for each version that has trained the run
    identity_format: int | None  # 1 if `hash` follows format 1's rules

    # The request
    columns: Columns
    overrides: list[str]
    choices: dict[str, str]
    config_dir: str | None
    working_directory: str

    # Inputs
    parent: str | None
    guide: str | None
    members: list[Member]
    data: DataRecord
    sources: list[DataRecord]  # the other corpora that the model was trained on

    # Execution
    versions: dict[str, str]
    hardware: dict[str, Any]
    device: str
    precision: str
    encoder_revision: str | None
    started: str
    finished: str | None
    seconds: float
    resumed_at: list[int]
    cost: dict[str, Any]
    wandb: dict[str, str]

    # Results
    decision: dict[str, Any]
    checksums: dict[str, dict[str, str]]  # by part ('model' or 'scores'), then by relative path
    confusions: dict[str, Any]  # by split: the counts from which metrics.json is computed
    pruned: bool
    scored: dict[str, str]  # a hash of the rows of each scored split
    scored_model: str | None  # a hash of the model files, or of the members' predictions, behind the scores
    archived_predictions: dict[str, dict[str, Any]]  # by file name: the test set's name, and the SHA-256
    split_names: dict[str, str | None]


def read_record(path: Path) -> RunRecord:
    """Read, migrate and validate a `run.json` of any released format."""
    record = read_json(path)
    require_format(record, FORMAT, path)
    if record["format"] == 1:
        record = migrate_record(record)
    try:
        _get_validator().validate_python(record)
    except ValidationError as error:
        first = error.errors()[0]
        raise MaryadaError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from error
    return cast(RunRecord, record)


def hash_code_version(record: Mapping[str, Any]) -> str:
    """Return a hash that is equal for runs made with the same behaviour versions and the same user code."""
    raised_versions = {name: version for name, version in record.get("components", {}).items() if version != 1}
    return hash_json([raised_versions, record.get("code", {})])[:12]


@cache
def _get_validator() -> "TypeAdapter[RunRecord]":
    return TypeAdapter(RunRecord)
