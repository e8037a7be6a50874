"""`model.json`, which describes a saved model and holds its files' hashes. Reading it runs no code."""

import hashlib
import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from maryada.corpus.labels import Classes
from maryada.errors import MaryadaError
from maryada.files import hash_file, read_json, register_input, require_format, write_json
from maryada.migration import to_stable_targets
from maryada.models.decision import Decision
from maryada.text.label_spelling import fold_name, is_abusive
from maryada.text.normalise import Normaliser

FORMAT = 2
MANIFEST = "model.json"
MEMBERS = "members"
RUN_RECORD = "run.json"
SEEN_TEXTS = "seen.npz"  # written independently of the manifest, and verified by its own CRCs
FULL_HASH_BYTES = 64 * 2**20  # larger files are sampled, so that loading does not read all of an encoder's weights

_HARMLESS_CATEGORIES = ("noneoftheabove", "nonhostile", "nag")  # in DravidianLangTech, CONSTRAINT and TRAC
_SAMPLE_COUNT, _SAMPLE_BYTES = 256, 2**16
_RUN_FILES = (
    *(RUN_RECORD, "curves.csv", "augmented.jsonl", "metrics.json", "val_predictions.csv", "predictions.csv"),
    *(f"{stem}-{'[0-9a-f]' * 8}.*" for stem in ("metrics", "val_predictions", "predictions")),  # archived
)
_MODEL_SUFFIXES = (".json", ".npy", ".npz", ".safetensors", ".model", ".txt", ".md")


@dataclass(frozen=True)
class LoadOptions:
    """How to load a model on this machine. `encoder` is the base encoder's directory, if it has moved."""

    device: str = "auto"
    precision: str | None = None
    encoder: str | None = None
    trust_code: bool = False

    def __post_init__(self) -> None:
        if self.device not in ("auto", "cpu", "gpu", "cuda"):
            raise MaryadaError(f"device must be auto, cpu or gpu; got {self.device!r}.")
        if self.precision not in (None, "auto", "32-true", "16-mixed", "bf16-mixed"):
            raise MaryadaError(f"precision must be auto, 32-true, 16-mixed or bf16-mixed; got {self.precision!r}.")


@dataclass(frozen=True)
class Manifest:
    """The contents of `model.json`. The field names are its keys."""

    kind: str  # transformer, classical, ensemble or self_trained
    classes: Classes
    normaliser: Normaliser
    spec: dict[str, Any]  # the settings from which that kind's predictor rebuilds the model
    decision: Decision = field(default_factory=Decision)
    script_shares: dict[str, float] | None = None  # `measure_script_shares` of the training texts, if known

    @property
    def harmless_index(self) -> int | None:
        """The index of the class that means 'not abusive', or None if the labels' meaning is unknown."""
        if self.classes.binary:
            return 0
        matches = [is_abusive(name) is False or fold_name(name) in _HARMLESS_CATEGORIES for name in self.classes.names]
        return matches.index(True) if any(matches) else None

    @property
    def uses_windows(self) -> bool:
        """Whether a transformer reads all of a long text. Selecting a window requires a harmless class."""
        return self.spec.get("long_texts") == "windows" and self.harmless_index is not None

    def write(self, directory: Path) -> None:
        """Write `model.json` with a hash of each model file in `directory`, so call this after writing them."""
        hashes = {path.relative_to(directory).as_posix(): hash_sampled(path) for path in list_model_files(directory)}
        write_json(directory / MANIFEST, {"format": FORMAT, **asdict(self), "files": hashes})

    @classmethod
    def read(cls, directory: Path) -> Self:
        fields = read_manifest_fields(directory)
        try:
            return cls(
                fields["kind"],
                Classes(**fields["classes"]),
                Normaliser(**{"version": 1, **fields["normaliser"]}),
                to_stable_targets(fields["spec"]),
                Decision(**fields["decision"]),
                fields.get("script_shares"),
            )
        except (KeyError, TypeError) as error:
            raise create_damage_error(directory / MANIFEST, f"a field is missing or unknown ({error})") from error


def read_manifest_fields(directory: Path) -> dict[str, Any]:
    """Return the parsed `model.json` of `directory`, after checking its format version."""
    if not (directory / MANIFEST).is_file():
        raise create_damage_error(directory / MANIFEST, "it is missing")
    fields: dict[str, Any] = read_json(directory / MANIFEST)
    require_format(fields, FORMAT, directory / MANIFEST)
    return fields


def list_model_files(directory: Path) -> list[Path]:
    """Return the files that a manifest covers. Members have manifests of their own."""
    paths = [*directory.glob("[!.]*"), *directory.glob("encoder/[!.]*")]
    return sorted(path for path in paths if path.is_file() and path.name not in (MANIFEST, SEEN_TEXTS, "README.md"))


def hash_sampled(path: Path) -> str:
    """Return a file's SHA-256 or, above `FULL_HASH_BYTES`, that of its size and of evenly spaced blocks."""
    size = path.stat().st_size
    if size <= FULL_HASH_BYTES:
        return hash_file(path)
    hasher = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for index in range(_SAMPLE_COUNT):
            file.seek(index * max(size - _SAMPLE_BYTES, 0) // (_SAMPLE_COUNT - 1))
            hasher.update(file.read(_SAMPLE_BYTES))
    return hasher.hexdigest()


def create_damage_error(path: Path, reason: str) -> MaryadaError:
    return MaryadaError(
        f"The model file {path} is damaged: {reason}. Restore it from a copy, or train the model again."
    )


def find_model_directory(path: Path) -> Path:
    """Return the directory that holds `model.json`, given that directory or its run directory."""
    for directory in (path, path / "model"):
        if (directory / MANIFEST).is_file():
            return directory
    if (path / RUN_RECORD).is_file():
        raise MaryadaError(
            f"The run {path} has no model: it is unfinished, or was pruned. "
            f"To create the model, run: maryada resume {shlex.quote(str(path))}"
        )
    raise MaryadaError(f"{path} is neither a run nor an exported model. `maryada runs` lists the runs.")


def register_model(path: Path) -> Path:
    """Return `find_model_directory(path)`, and register the model's and the run's files as the command's inputs."""
    directory = find_model_directory(path)
    files = [file for file in directory.rglob("*") if file.suffix in _MODEL_SUFFIXES]
    if ((run_directory := directory.resolve().parent) / RUN_RECORD).is_file():
        files += [file for pattern in _RUN_FILES for file in run_directory.glob(pattern)]
    for file in files:
        register_input(file)
    return directory
