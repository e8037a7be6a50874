"""Fit a transformer: create or load the network, train it, and save it."""

__lazy_modules__ = ["maryada.training.trainer"]  # a linear probe does not need Lightning

import logging
import time
from typing import Any

import torch

from maryada.errors import MaryadaError
from maryada.models.heads import LinearHead
from maryada.models.network import Network
from maryada.models.precision import choose_training_device
from maryada.models.probe import CachedFeatures, compute_update_strength, solve_linear_head
from maryada.models.transformer import save_network
from maryada.training.fit_context import FitContext, FitResult, Publish
from maryada.training.initialisation import create_loss, create_network
from maryada.training.trainer import train_network

log = logging.getLogger(__name__)


def fit(context: FitContext, publish: Publish) -> FitResult:
    device = choose_training_device(context.config.trainer.accelerator)
    if device.type == "cuda":
        torch.cuda.init()  # creates the memory counters
        torch.cuda.reset_peak_memory_stats(device)
    try:
        network, spec = create_network(context, device)
        device_name = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
        precision = str(network.compute_dtype).removeprefix("torch.")
        log.info("Device: %s. Precision: %s.", device_name, precision)
        context.run.update(
            encoder_revision=context.run.record.get("encoder_revision") or network.pretrained.commit,
            device=device_name,
            precision=precision,
        )
        if context.config.is_linear_probe:
            cost = _fit_linear_probe(context, network)
        else:
            cost = train_network(context, network, publish)
    except torch.OutOfMemoryError as error:
        batch_size, accumulation = context.config.data.batch_size, context.config.trainer.accumulate_grad_batches
        raise MaryadaError(
            f"The GPU ran out of memory. Add data.batch_size={max(batch_size // 2, 1)} with "
            f"trainer.accumulate_grad_batches={2 * accumulation}, or trainer.activation_checkpointing=true. "
            "If the weights alone do not fit, use adapter=qlora."
        ) from error
    cost["trainable_parameters"] = sum(weight.numel() for weight in network.parameters() if weight.requires_grad)
    if device.type == "cuda":
        cost["peak_gpu_memory_gb"] = torch.cuda.max_memory_allocated(device) / 1e9
    return FitResult(save_network(network, spec, context.run.model), cost)


def _fit_linear_probe(context: FitContext, network: Network) -> dict[str, Any]:
    rows, head = context.corpus.train, network.head
    assert isinstance(head, LinearHead)
    if context.has_new_head:
        torch.nn.init.zeros_(head.linear.weight)
    # Augmented and resampled rows add no labels, so k shots count as k rows of each class.
    row_count = len(rows) if context.config.k == "all" else min(len(rows), context.config.k * network.classes)
    strength = 1.0 if context.has_new_head else compute_update_strength(row_count)
    start_time = time.perf_counter()
    cache = CachedFeatures(network)
    features = cache.collate(cache.encode([row.clean for row in rows]))
    targets, weights = torch.tensor(context.corpus.targets(rows)), torch.tensor(context.weights or [1.0] * len(rows))
    solve_linear_head(
        head.linear.cpu(), features, targets, create_loss(context), weights, context.config.adapter.C, strength
    )
    seconds = time.perf_counter() - start_time
    return {"train_seconds": seconds, "texts_per_second": len(rows) / seconds}
