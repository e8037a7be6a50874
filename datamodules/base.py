"""The base class of every corpus's data module."""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from maryada.corpus.prepare import PreparationConfig, prepare_corpus
from maryada.corpus.rows import Corpus
from maryada.signals import ignore_signals

from .order import BatchIndices, BatchOrder

_MIN_EVALUATION_BATCH_SIZE = 32


class CorpusDataModule(LightningDataModule):
    """Batches of a corpus, encoded and collated by the Lightning module's `inputs`.

    A batch has `inputs`, `targets` [B], `share` (this rank's loss weight) and `seed` (for dropout). Batches are already
    split between ranks, so create the `Trainer` with `use_distributed_sampler=False`.

    Args:
        corpus: A prepared corpus. If None, the class's `reader`, a function that returns a `Corpus`, reads one.
        batch_size: The number of rows in a batch, over all devices.
        num_workers: The number of worker processes of the training loader.
        seed: The seed of the batch order and of dropout.
        weights: The sampling weight of each training row.
        span: The training batches to yield, numbered over all epochs.
        **options: Arguments of `reader` and fields of `PreparationConfig`.
    """

    reader: ClassVar[Callable[..., Corpus]]

    def __init__(
        self,
        corpus: Corpus | None = None,
        batch_size: int = 16,
        num_workers: int = 0,
        seed: int = 0,
        weights: Sequence[float] | None = None,
        span: range = range(2**62),
        **options: Any,
    ) -> None:
        super().__init__()
        if corpus is None:
            preparation_options = {
                field.name: options.pop(field.name) for field in fields(PreparationConfig) if field.name in options
            }
            preparation, reader = PreparationConfig(**preparation_options), type(self).reader
            if "split_seed" in inspect.signature(reader).parameters:
                options["split_seed"] = preparation.split_seed
            corpus = prepare_corpus(reader(**options), preparation)
        self.corpus = corpus
        self.batch_size, self.num_workers, self.seed = batch_size, num_workers, seed
        self.weights, self.span = weights, span
        self._datasets: dict[str, _BatchDataset] = {}

    @property
    def classes(self) -> tuple[str, ...]:
        return self.corpus.classes.names

    def setup(self, stage: str) -> None:
        self._datasets.clear()

    def train_dataloader(self) -> DataLoader[Any]:
        assert self.trainer is not None
        order_options = {
            "seed": self.seed,
            "weights": self.weights,
            "span": self.span,
            "epoch": self.trainer.current_epoch,
        }
        return self._create_loader("train", self.batch_size, self.num_workers, **order_options)

    def val_dataloader(self) -> DataLoader[Any] | list[Any]:
        return self._create_loader("val", max(self.batch_size, _MIN_EVALUATION_BATCH_SIZE)) if self.corpus.val else []

    def test_dataloader(self) -> DataLoader[Any]:
        """Return a loader of the labelled test rows."""
        return self._create_loader("test", max(self.batch_size, _MIN_EVALUATION_BATCH_SIZE))

    def _create_loader(
        self, split: str, batch_size: int, worker_count: int = 0, **order_options: Any
    ) -> DataLoader[Any]:
        assert self.trainer is not None
        if split not in self._datasets:
            inputs: Any = self.trainer.lightning_module.inputs
            rows = [row for row in self.corpus.rows(split) if row.label is not None]
            items = inputs.encode([row.clean for row in rows])
            self._datasets[split] = _BatchDataset(items, self.corpus.targets(rows), inputs.collate)
        dataset = self._datasets[split]
        return DataLoader(
            dataset,
            sampler=BatchOrder(
                len(dataset.items),
                batch_size,
                rank=self.trainer.global_rank,
                process_count=self.trainer.world_size,
                **order_options,
            ),
            batch_size=None,
            collate_fn=_pass_through,
            num_workers=worker_count,
            persistent_workers=worker_count > 0,  # the only kind that Lightning shuts down when a fit is interrupted
            # Python's default, forkserver, would import torch again in each worker at each epoch.
            multiprocessing_context="fork" if worker_count and sys.platform == "linux" else None,
            worker_init_fn=ignore_signals,
        )


@dataclass
class _BatchDataset(Dataset[dict[str, Any]]):
    items: Sequence[Any]
    targets: Sequence[int]
    collate: Callable[[Sequence[Any]], Any]

    def __getitem__(self, indices: BatchIndices) -> dict[str, Any]:
        return {
            # First, because `self.log` takes the batch size for its epoch means from the first tensor.
            "targets": torch.tensor([self.targets[index] for index in indices.rows]),
            "inputs": self.collate([self.items[index] for index in indices.rows]),
            "share": indices.loss_weight,
            "seed": indices.seed,
        }


def _pass_through(batch: Any) -> Any:
    return batch
