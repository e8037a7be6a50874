"""Captum's integrated gradients, used as its own docs show."""

import time
from typing import Any

import torch
from captum.attr import LayerIntegratedGradients

from benchmarks import read_column
from benchmarks.stock_inference import load_pipeline


def explain(model: str, file: str) -> dict[str, Any]:
    pipeline = load_pipeline(model, "32-true")
    network, tokenizer = pipeline.model.requires_grad_(False), pipeline.tokenizer

    def compute_margin(ids: torch.Tensor) -> torch.Tensor:
        # XLM-R would give the baseline's padding tokens other positions than the text's.
        first_position = tokenizer.pad_token_id + 1 if network.config.model_type == "xlm-roberta" else 0
        logits = network(ids, position_ids=torch.arange(ids.size(1), device=ids.device)[None] + first_position).logits
        return logits[:, 1] - logits[:, 0]

    method, errors = LayerIntegratedGradients(compute_margin, network.get_input_embeddings()), []
    start = time.perf_counter()
    for text in read_column(file):
        ids = tokenizer(text, truncation=True, return_tensors="pt").input_ids.to(network.device)
        baseline = ids.clone()
        baseline[:, 1:-1] = tokenizer.pad_token_id
        margin_change = float(compute_margin(ids) - compute_margin(baseline))
        for step_count in (16, 32, 64, 128, 256, 512):
            total = method.attribute(ids, baseline, n_steps=step_count, internal_batch_size=32).sum().item()
            if (error := abs(total - margin_change) / max(abs(margin_change), 1e-4)) <= 0.05:
                break
        errors.append(error)
    return {"seconds": time.perf_counter() - start, "errors": errors}
