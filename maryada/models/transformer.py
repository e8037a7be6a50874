"""A transformer's saved form: its spec, its trained weights, and the signatures that identify its base encoder."""

import hashlib
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from maryada.errors import MaryadaError
from maryada.files import apply_umask, hash_json, read_json
from maryada.models.adapters import Full
from maryada.models.encoders import Pretrained
from maryada.models.factory import bind_model_part
from maryada.models.hub import SMALL_FILES, is_local_directory
from maryada.models.manifest import MANIFEST, LoadOptions, Manifest
from maryada.models.network import Network
from maryada.models.precision import DTYPES, choose_precision

WEIGHTS = "weights.safetensors"

_LAYER_NAME = re.compile(r"\.\d+\.")  # a numbered layer's, so not the pooler's or a pretraining head's
# Changing this text invalidates every saved tokenizer signature.
_PROBE_TEXT = "Ab CD é ｅ don't 12,5! तू ज़रा दुसर्\u200dया நீ சொல் അവൻ പോയി 中文 😂"


def build_network(
    spec: Mapping[str, Any], class_count: int, device: torch.device, trust_code: bool = False, seed: int = 0
) -> Network:
    """Build an untrained network. `spec` holds the settings of `encoder`, `adapter` and `head`.

    It also holds `max_length`, `precision` and, optionally, `fast_kernels`.
    """
    encoder, adapter, head = (bind_model_part(spec[part], trust_code) for part in ("encoder", "adapter", "head"))
    pretrained = encoder()
    dtype = DTYPES[choose_precision(spec["precision"], device, pretrained.architecture.model_type)]
    fast_kernels = spec.get("fast_kernels", True)
    return Network(pretrained, adapter(), head, class_count, spec["max_length"], dtype, device, seed, fast_kernels)


def save_network(network: Network, spec: Mapping[str, Any], directory: Path) -> dict[str, Any]:
    """Write the trained weights, and return the spec that loads them.

    A fully trained encoder is stored in `directory`. Any other is referenced by its commit or path, with signatures.
    """
    saved_spec: dict[str, Any] = {
        **spec,
        "encoder": dict(spec["encoder"]),
        "encoder_folder": None,
        "encoder_signature": network.signature,
        "encoder_signatures": None if isinstance(network.adapter, Full) else _compute_signatures(network.pretrained),
    }
    weights = network.get_trainable_state()
    pretrained = network.pretrained
    try:
        if isinstance(network.adapter, Full):
            save_encoder(network, directory / "encoder")
            saved_spec["encoder_folder"] = "encoder"
            weights = {name: weight for name, weight in weights.items() if name.startswith("head.")}
        elif is_local_directory(pretrained.name):
            saved_spec["encoder"]["name"] = str(pretrained.directory.resolve())
        else:
            saved_spec["encoder"]["revision"] = pretrained.commit
        save_file({name: weight.cpu().contiguous() for name, weight in weights.items()}, directory / WEIGHTS)
    except SafetensorError as error:
        raise OSError(str(error)) from error
    apply_umask(directory)
    return saved_spec


def save_encoder(network: Network, directory: Path) -> None:
    """Save the encoder with its original config and tokenizer files, which transformers would alter on saving."""
    network.encoder.save_pretrained(directory)
    for file in network.pretrained.directory.iterdir():
        if file.suffix in SMALL_FILES and not file.name.endswith(".index.json"):
            shutil.copyfile(file, directory / file.name)


def load_network(
    directory: Path,
    spec: Mapping[str, Any],
    class_count: int,
    load_options: LoadOptions,
    device: torch.device,
    new_head_seed: int | None = None,
) -> Network:
    """Return the saved network in fp32, ready for training. With `new_head_seed`, the head is reinitialised."""
    encoder = dict(spec["encoder"])
    encoder_subdirectory = spec["encoder_folder"]
    if encoder_subdirectory:
        encoder["name"] = str((directory / encoder_subdirectory).resolve())
    elif load_options.encoder:
        encoder["name"] = load_options.encoder
    network = build_network(
        {**spec, "encoder": encoder}, class_count, device, load_options.trust_code, new_head_seed or 0
    )
    if not encoder_subdirectory:
        _require_same_encoder(network.pretrained, network.signature, spec, directory)
    try:
        weights = load_file(directory / WEIGHTS)
    except SafetensorError as error:
        raise MaryadaError(f"{directory / WEIGHTS} is damaged: {error}.") from error
    for name, weight in network.get_trainable_state().items():
        is_head = name.startswith("head.")
        is_in_saved_encoder = encoder_subdirectory and not is_head and name not in weights
        if (is_head and new_head_seed is not None) or is_in_saved_encoder:
            weights[name] = weight
    network.load_trainable_state(weights)
    return network


def _compute_signatures(encoder: Pretrained) -> dict[str, str]:
    """Return hashes of the layers' matrices and of the tokenizer, whatever the files' format and location."""
    tokenizer = encoder.load_tokenizer()
    vocabulary = tokenizer.get_vocab()
    rows = {hashlib.sha256(row.float().numpy().tobytes()).hexdigest() for row in _read_first_rows(encoder.directory)}
    return {
        "weights": hash_json(sorted(rows))[:16],
        "tokenizer": hash_json([sorted(vocabulary, key=vocabulary.__getitem__), tokenizer.encode(_PROBE_TEXT)])[:16],
    }


def _read_first_rows(directory: Path) -> Iterator[torch.Tensor]:
    """Yield the first row of each layer matrix, from the files: in memory the matrices may be quantised.

    A merged low-rank update changes every row of its matrix.
    """
    for filename in ("model.safetensors", "pytorch_model.bin"):
        index = directory / f"{filename}.index.json"
        shards = set(read_json(index)["weight_map"].values()) if index.exists() else {filename}
        if all((directory / shard).exists() for shard in shards):
            break
    for path in (directory / shard for shard in shards):
        if path.suffix == ".safetensors":
            with safe_open(path, "pt") as file:
                slices = [file.get_slice(name) for name in filter(_LAYER_NAME.search, file.keys())]
                yield from (matrix[:1] for matrix in slices if len(matrix.get_shape()) == 2)
        else:
            state = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
            yield from (state[name][:1] for name in filter(_LAYER_NAME.search, state) if state[name].ndim == 2)


def _require_same_encoder(encoder: Pretrained, vector_signature: str, spec: Mapping[str, Any], directory: Path) -> None:
    """Raise unless `encoder` is the base of the model in `directory`. `vector_signature` is `Network.signature`."""
    if difference := _find_difference(encoder, vector_signature, spec):
        raise MaryadaError(
            f"The encoder {encoder.name} is not the one that {directory} was trained on: {difference}. "
            f"Set --encoder to an unchanged copy of {spec['encoder']['name']}."
        )


def _find_difference(encoder: Pretrained, vector_signature: str, spec: Mapping[str, Any]) -> str | None:
    if vector_signature != spec["encoder_signature"]:
        return "it differs in its weights"
    original_name = spec["encoder"]["name"]
    if encoder.name == original_name and encoder.commit:
        return None  # the commit pins every file
    expected = spec.get("encoder_signatures") or _compute_original_signatures(encoder, spec["encoder"])
    if expected:
        actual = _compute_signatures(encoder)
        return next((f"it differs in its {part}" for part in expected if actual[part] != expected[part]), None)
    if encoder.name != original_name and _is_export_of(encoder.directory, original_name):
        return "it is an export, which may have an adapter merged into its weights"
    return None


def _compute_original_signatures(encoder: Pretrained, settings: Mapping[str, Any]) -> dict[str, str] | None:
    """Format 1 saved only `encoder_signature`. Compute the others if the original encoder is on this machine."""
    name, revision = settings["name"], settings.get("revision")
    if name == encoder.name:
        return None
    try:
        if is_local_directory(name) or (
            revision and isinstance(try_to_load_from_cache(name, "config.json", None, revision), str)
        ):
            return _compute_signatures(replace(encoder, name=name))
    except (MaryadaError, ValueError):  # it is incomplete, or its name is not a hub name
        return None
    return None


def _is_export_of(directory: Path, encoder_name: str) -> bool:
    for root, relative in ((directory, "."), (directory.resolve().parent, "encoder")):
        if (root / MANIFEST).is_file() and (spec := Manifest.read(root).spec).get("encoder_folder") == relative:
            return Path(spec["encoder"]["name"]).name == Path(encoder_name).name
    return False
