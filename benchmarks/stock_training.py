"""The tuned Hugging Face Trainer: mixed precision, frozen weights held in half precision, batches grouped by length."""

import tempfile
import time
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from sklearn.metrics import f1_score
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

from benchmarks import WARMUP_STEPS, read_column
from maryada.models.precision import DTYPES, choose_device, choose_precision

DTYPE = DTYPES[choose_precision("auto", choose_device(), "xlm-roberta")]


def train(encoder: str, adapter: str, file: str, step_count: int) -> float:
    """Return the seconds that `step_count` steps take, after the warm-up."""
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    examples = _read_examples(file, tokenizer)
    model = _load_model(encoder, adapter, num_labels=len({example["labels"] for example in examples}))
    for max_steps in (WARMUP_STEPS, step_count):
        trainer = _create_trainer(model, tokenizer, examples, max_steps=max_steps)
        start = time.perf_counter()
        trainer.train()
    return time.perf_counter() - start


def run_sweep(source: str, shot_files: list[str | None], test: str) -> list[float]:
    """Load, fine-tune and score a model for each of `shot_files`. None means zero shots."""
    tokenizer, scores = AutoTokenizer.from_pretrained(source), []
    test_examples = _read_examples(test, tokenizer)
    for file in shot_files:
        model = _load_model(source, "lora" if file else "frozen")
        trainer = _create_trainer(model, tokenizer, file and _read_examples(file, tokenizer), num_train_epochs=5)
        if file:
            trainer.train()
            model.merge_adapter()
        output = trainer.predict(test_examples)
        scores.append(f1_score(output.label_ids, output.predictions.argmax(1), average="macro"))
    return scores


def _load_model(name: str, adapter: str, **options: Any) -> Any:
    dtype = torch.float32 if adapter == "full" else DTYPE
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=dtype, **options)
    if adapter == "frozen":
        model.base_model.requires_grad_(False)
    if adapter == "lora":
        modules = model.base_model.named_modules(prefix=model.base_model_prefix)
        layers = [name for name, module in modules if type(module) is torch.nn.Linear]
        settings = LoraConfig(task_type="SEQ_CLS", target_modules=layers, r=16, lora_alpha=32, lora_dropout=0.1)
        model = get_peft_model(model, settings)
    if torch.float16 == DTYPE:  # the loss scaler refuses fp16 gradients
        for weight in model.parameters():
            weight.data = weight.data.float() if weight.requires_grad else weight.data
    return model


def _read_examples(file: str, tokenizer: Any) -> list[dict[str, Any]]:
    ids, labels = tokenizer(read_column(file), truncation=True, max_length=128).input_ids, read_column(file, "label")
    classes = sorted(set(labels))
    return [
        {"input_ids": input_ids, "labels": classes.index(label)} for input_ids, label in zip(ids, labels, strict=True)
    ]


def _create_trainer(model: Any, tokenizer: Any, examples: Any, **length: int) -> Trainer:
    settings = TrainingArguments(
        output_dir=tempfile.gettempdir(),  # nothing is saved
        per_device_train_batch_size=16,
        per_device_eval_batch_size=16,
        learning_rate=2e-5,
        weight_decay=0.01,
        use_cpu=not torch.cuda.is_available(),
        bf16=torch.bfloat16 == DTYPE,
        fp16=torch.float16 == DTYPE,
        train_sampling_strategy="group_by_length",
        report_to="none",
        logging_strategy="no",
        save_strategy="no",
        disable_tqdm=True,
        **length,
    )
    return Trainer(model=model, args=settings, train_dataset=examples, processing_class=tokenizer)
