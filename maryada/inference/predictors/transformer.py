"""The predictor of an encoder with an adapter and a head."""

__lazy_modules__ = ["maryada.explain.gradients", "maryada.inference.merge"]

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch

from maryada.explain.explanation import Attribution, AttributionRequest
from maryada.explain.gradients import TokenWindow, attribute_by_gradients
from maryada.inference.merge import write_merged_model
from maryada.inference.predictors.protocol import ExportContext, ExportResult, OpenMember, Predictor
from maryada.inference.windows import encode_untruncated, select_window, split_windows
from maryada.models.manifest import MANIFEST, LoadOptions, Manifest
from maryada.models.network import Network
from maryada.models.precision import choose_device
from maryada.models.transformer import load_network
from maryada.runs.text_hashes import SEEN_FILE

_LONG_TEXTS_PER_PASS = 64  # between progress reports


@dataclass(frozen=True)
class TransformerPredictor(Predictor):
    """With `uses_windows`, a long text is read in overlapping windows. Otherwise it is truncated at `max_length`."""

    # In half precision, rounding alone would exceed the tolerance on the completeness error.
    explains_in_fp32: ClassVar[bool] = True

    network: Network
    uses_windows: bool
    harmless_index: int

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, load_options: LoadOptions, open_member: OpenMember) -> Self:
        # The training device's half precision may be unsupported on this device.
        precision = load_options.precision or ("32-true" if manifest.spec["precision"] == "32-true" else "auto")
        spec, device = {**manifest.spec, "precision": precision}, choose_device(load_options.device)
        network = load_network(directory, spec, len(manifest.classes.names), load_options, device)
        network.adapter.merge(network.encoder)
        network.requires_grad_(False).move_to_device().eval()
        return cls(network, manifest.uses_windows, manifest.harmless_index or 0)

    def predict_proba(self, texts: Sequence[str], on_progress: Callable[[int], None]) -> np.ndarray:
        network = self.network
        windows_by_text = self._encode_long_texts(texts) if self.uses_windows else {}
        logits = np.empty((len(texts), network.classes))
        if short_indices := [index for index in range(len(texts)) if index not in windows_by_text]:
            short_texts = [texts[index] for index in short_indices]
            logits[short_indices] = network.map_texts(network, short_texts, on_progress).numpy()
        for indices in batched(windows_by_text, _LONG_TEXTS_PER_PASS):
            window_logits = self._compute_logits([ids for index in indices for ids in windows_by_text[index]])
            ends = np.cumsum([len(windows_by_text[index]) for index in indices])
            for index, text_logits in zip(indices, np.split(window_logits, ends[:-1]), strict=True):
                logits[index] = text_logits[select_window(text_logits, self.harmless_index)]
            on_progress(len(indices))
        return torch.from_numpy(logits).softmax(-1).numpy()

    def find_cut(self, texts: Sequence[str]) -> np.ndarray:
        if self.uses_windows or not texts:
            return np.zeros(len(texts), bool)
        collator = self.network.collator
        lengths = map(len, encode_untruncated(collator.tokenizer, texts)["input_ids"])
        return np.fromiter(lengths, int) > collator.max_length

    def explain(self, request: AttributionRequest) -> list[Attribution]:
        if not request.texts:
            return []
        return attribute_by_gradients(request, self.network, list(self._select_windows(request.texts)))

    @classmethod
    def export(cls, source: Path, target: Path, manifest: Manifest, context: ExportContext) -> ExportResult:
        """Merge the adapter into the encoder. A member of another model is copied unmerged."""
        if context.is_member:
            ignore = shutil.ignore_patterns(SEEN_FILE, MANIFEST, ".*")
            shutil.copytree(source, target, ignore=ignore, copy_function=shutil.copyfile, dirs_exist_ok=True)
            is_stock = False
        else:
            manifest, is_stock = write_merged_model(source, manifest, context.load_options, target)
        return ExportResult(
            manifest,
            contents=["A transformer's trained weights, with no list of the training texts' words."],
            usage_notes=[_describe_long_texts(manifest, is_stock)],
            is_stock=is_stock,
        )

    @torch.no_grad()
    def _compute_logits(self, windows: Sequence[Sequence[int]]) -> np.ndarray:
        """Return logits [windows, classes] for sequences of token ids."""
        network = self.network
        logits = np.empty((len(windows), network.classes))
        for indices in network.collator.group_by_length(windows, network.token_budget):
            batch = network.collator.collate([windows[index] for index in indices])
            with network.autocast():
                logits[indices] = network(batch.to(network.device)).cpu().numpy()
        return logits

    def _encode_long_texts(self, texts: Sequence[str]) -> dict[int, list[list[int]]]:
        """Return the token ids of each window, by the index of each text that exceeds `max_length`."""
        collator = self.network.collator
        encoded = encode_untruncated(collator.tokenizer, texts)
        return {
            index: [[ids[position] for position in window] for window in split_windows(mask, collator.max_length)]
            for index, (ids, mask) in enumerate(zip(encoded["input_ids"], encoded["special_tokens_mask"], strict=True))
            if len(ids) > collator.max_length
        }

    def _select_windows(self, texts: Sequence[str]) -> Iterator[TokenWindow]:
        """Yield, for each text, the window that determines its prediction."""
        collator = self.network.collator
        if self.uses_windows:
            encoded = encode_untruncated(collator.tokenizer, texts, return_offsets_mapping=True)
        else:
            options = {"return_offsets_mapping": True, "return_special_tokens_mask": True}
            encoded = collator.tokenizer(list(texts), truncation=True, max_length=collator.max_length, **options)
        for index, text in enumerate(texts):
            # If the tokenizer adds no special tokens, an empty text has no ids, and the collator pads it.
            ids = np.array(encoded["input_ids"][index] or collator.encode([text])[0])
            special_mask = encoded["special_tokens_mask"][index] or [1]
            offsets = encoded["offset_mapping"][index] or [(0, 0)]
            windows = split_windows(special_mask, collator.max_length)
            positions = windows[0]
            if len(windows) > 1:
                logits = self._compute_logits([ids[window].tolist() for window in windows])
                positions = windows[select_window(logits, self.harmless_index)]
            yield TokenWindow(
                ids=ids[positions].tolist(),
                offsets=[offsets[position] for position in positions],
                text_mask=np.array(special_mask)[positions] == 0,
                window_count=len(windows),
            )


def _describe_long_texts(manifest: Manifest, is_stock: bool) -> str:
    max_length = manifest.spec["max_length"]
    if not manifest.uses_windows:
        return f"The transformer reads a text's first {max_length} tokens, and ignores the rest."
    note = (
        f"Maryada reads a text of more than {max_length} tokens in overlapping windows, "
        "and the most abusive one decides."
    )
    if is_stock:
        note += " The pipeline reads only the first window, so on such texts it differs from the scores below."
    return note
