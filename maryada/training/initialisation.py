"""Create the network and the loss that a transformer fit starts with, identically on every rank."""

import math
from collections import Counter
from typing import Any

import torch

from maryada.config.targets import bind_target
from maryada.models.heads import Standardised
from maryada.models.manifest import Manifest
from maryada.models.network import Network
from maryada.models.transformer import build_network, load_network
from maryada.training.fit_context import FitContext

_STATISTICS_TEXT_COUNT = 256


def create_network(context: FitContext, device: torch.device) -> tuple[Network, dict[str, Any]]:
    """Return the initial network on `device`, and the spec that describes it."""
    config, class_count, spec = context.config, len(context.corpus.classes.names), _create_spec(context)
    if context.source_directory is None:
        network = build_network(spec, class_count, device, context.load_options.trust_code, config.seed)
    else:
        head_seed = config.seed if context.has_new_head else None
        network = load_network(context.source_directory, spec, class_count, context.load_options, device, head_seed)
    network.move_to_device()
    # A linear probe's solver standardises the features itself.
    if context.has_new_head and isinstance(network.head, Standardised) and not config.is_linear_probe:
        rows = context.corpus.train
        texts = [row.clean for row in rows[:: math.ceil(len(rows) / _STATISTICS_TEXT_COUNT)]]
        network.head.measure_statistics(network.map_texts(network.compute_features, texts, lambda _: None))
    return network, spec


def create_loss(context: FitContext) -> torch.nn.Module:
    label_counts = Counter(row.label for row in context.corpus.train)
    counts = [label_counts[name] for name in context.corpus.classes.names]
    loss: torch.nn.Module = bind_target(context.config.loss, counts=counts)()
    return loss


def _create_spec(context: FitContext) -> dict[str, Any]:
    config = context.config
    if context.source_directory is None:
        # A resumed run keeps its original commit, even if the hub has a newer one.
        revision = context.run.record.get("encoder_revision") or config.encoder.revision
        spec = {
            "encoder": {**config.encoder.to_dict(), "revision": revision},
            "adapter": config.adapter.to_dict(),
            "head": config.head.to_dict(),
            "max_length": config.data.max_length,
        }
    else:
        spec = {
            key: value for key, value in Manifest.read(context.source_directory).spec.items() if key != "fast_kernels"
        }
    precision = "32-true" if config.trainer.precision == 32 else config.trainer.precision
    spec |= {"long_texts": config.data.long_texts, "precision": precision}
    return spec if config.trainer.fast_kernels else spec | {"fast_kernels": False}
