"""Train a network with Lightning, from the start or from the newest checkpoint."""

import logging
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint, ProgressBar
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy

from maryada import signals
from maryada.config.targets import bind_target
from maryada.models.kernels.selection import Shortcut
from maryada.models.kernels.sparse_embeddings import restrict_embeddings
from maryada.models.network import Network
from maryada.terminal import is_debugging
from maryada.training.allocator import retain_heap
from maryada.training.checkpoint_files import CheckpointFiles, load_newest_checkpoint
from maryada.training.distributed import count_processes, launch_ranks
from maryada.training.fit_context import FitContext, Publish, ResumePoint
from maryada.training.initialisation import create_loss
from maryada.training.lightning_internals import set_loop_progress, shut_down_data_workers
from maryada.training.loss_scale import SkippedStepCounter, create_precision_plugin
from maryada.training.metric_buffer import MetricBuffer
from maryada.training.schedule import TrainingSchedule

log = logging.getLogger(__name__)

# The `trainer` keys that are not passed to Lightning unchanged.
_MANAGED_KEYS = {
    *("accelerator", "devices", "precision", "max_epochs", "max_steps"),
    *("activation_checkpointing", "fast_kernels"),
}

if not is_debugging():
    for _name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(_name).setLevel(logging.ERROR)


def train_network(context: FitContext, network: Network, publish: Publish) -> dict[str, Any]:
    """Train on the configured number of processes, and return the cost. Only this one, rank 0, writes to the run."""
    resume_point = _find_resume_point(context)
    if resume_point.checkpoint_path:
        log.info("Resuming at step %d of %d.", resume_point.step, _create_schedule(context).steps)
        context.run.update(resumed_at=[*context.run.record["resumed_at"], resume_point.step])
    process_count = count_processes(context.config.trainer)
    with launch_ranks(process_count, context, resume_point):
        return train_rank(context, network, publish, process_count, resume_point)


def train_rank(
    context: FitContext, network: Network, publish: Publish, process_count: int, resume_point: ResumePoint
) -> dict[str, Any]:
    """Run this rank's part of the fit, and return the cost that the callbacks measured."""
    config, schedule, step = context.config, _create_schedule(context), resume_point.step
    if config.trainer.activation_checkpointing:
        network.checkpoint_activations()
    module = bind_target(config.module)(
        network,
        loss=create_loss(context),
        optimizer=bind_target({**config.optimizer.to_dict(), "lr": config.get_learning_rate()}),
        schedule=partial(schedule.compute_lr_factor, **config.schedule.model_dump()),
    )
    data_module = bind_target({"_target_": config.data.target})(
        context.corpus,
        batch_size=config.data.batch_size,
        num_workers=config.data.num_workers,
        seed=config.seed,
        weights=context.weights,
        span=range(schedule.count_completed_batches(step), schedule.count_completed_batches(schedule.steps)),
    )
    callbacks = _create_callbacks(context, schedule, publish)
    trainer = _create_trainer(context, network, schedule, callbacks, process_count, resume_point.needs_validation)
    set_loop_progress(trainer, step, schedule.count_completed_epochs(step))
    try:
        with retain_heap(), _restrict_to_corpus_tokens(context, network, callbacks):
            trainer.fit(module, datamodule=data_module, ckpt_path=resume_point.checkpoint_path)
    except SystemExit:  # raised by Lightning's SIGTERM handler, before the checkpoint callback replaces it
        signals.raise_if_signalled()
        raise
    finally:
        shut_down_data_workers(trainer)
    summaries = [callback.get_summary() for callback in callbacks if hasattr(callback, "get_summary")]
    return {"steps": trainer.global_step} | {key: value for summary in summaries for key, value in summary.items()}


def _find_resume_point(context: FitContext) -> ResumePoint:
    newest_checkpoint = load_newest_checkpoint(context.run.checkpoints)
    if newest_checkpoint is None:
        return ResumePoint()
    path, state = newest_checkpoint
    step, validated_step = state["global_step"], state["callbacks"].get("BestWeights", {}).get("validated_step", 0)
    return ResumePoint(str(path), step, _create_schedule(context).is_epoch_end(step) and validated_step < step)


def _create_schedule(context: FitContext) -> TrainingSchedule:
    config = context.config
    sizes = len(context.corpus.train), config.data.batch_size, config.trainer.accumulate_grad_batches
    return TrainingSchedule(*sizes, *config.get_fit_limits())


def _create_callbacks(context: FitContext, schedule: TrainingSchedule, publish: Publish) -> list[Any]:
    config = context.config
    arguments = {"schedule": schedule, "publish": publish, "directory": context.run.checkpoints}
    curves, early_stopping, progress, checkpoint = (
        bind_target(node, **arguments)()
        for node in (config.curves, config.early_stopping, config.progress, config.checkpoint)
    )
    user_callbacks = [bind_target(node, **arguments)() for node in context.config.callbacks.values()]
    progress_bars = [] if _has_callback(user_callbacks, ProgressBar) else [progress]
    # The checkpoint comes last, so that it saves the other callbacks' state after the step.
    return [curves, early_stopping, SkippedStepCounter(), *progress_bars, *user_callbacks, checkpoint]


def _has_callback(callbacks: list[Any], callback_type: type) -> bool:
    return any(isinstance(callback, callback_type) for callback in callbacks)


def _create_trainer(
    context: FitContext,
    network: Network,
    schedule: TrainingSchedule,
    callbacks: list[Any],
    process_count: int,
    needs_validation: bool,
) -> Trainer:
    device_type = network.device.type
    precision = create_precision_plugin(network.compute_dtype, device_type)
    return Trainer(
        accelerator=device_type,
        devices=process_count,
        strategy=DDPStrategy(broadcast_buffers=False) if process_count > 1 else "auto",
        # With its Slurm environment Lightning would requeue by itself, and take ranks from srun.
        plugins=[precision, CheckpointFiles(context.run.checkpoints), LightningEnvironment()],
        callbacks=callbacks,
        max_epochs=schedule.epoch_count,
        reload_dataloaders_every_n_epochs=1,  # the first and the last epoch may be short
        use_distributed_sampler=False,
        limit_val_batches=None if context.corpus.val else 0,
        num_sanity_val_steps=-1 if needs_validation else 0,
        default_root_dir=context.run.path,
        logger=MetricBuffer(context.run.path),
        # Lightning rejects these callbacks where the flag is false, and adds its default ones where it is true.
        enable_checkpointing=_has_callback(callbacks, Checkpoint),
        enable_progress_bar=_has_callback(callbacks, ProgressBar),
        enable_model_summary=False,
        **{key: value for key, value in context.config.trainer.to_dict().items() if key not in _MANAGED_KEYS},
    )


def _restrict_to_corpus_tokens(
    context: FitContext, network: Network, callbacks: list[Any]
) -> AbstractContextManager[None]:
    """Return a context in which only the training texts' embedding rows are updated, if that gives the same result.

    Another optimiser may update rows that have no gradient, a user's module may add tokens, and a user's
    `ModelCheckpoint` must contain the full embedding table.
    """
    config = context.config
    is_built_in = all(part.target.startswith("maryada.") for part in (config.module, config.data))
    is_exact = is_built_in and config.optimizer.target == "torch.optim.AdamW"
    if Shortcut.SPARSE_EMBEDDINGS not in network.shortcuts or not is_exact or _has_callback(callbacks, Checkpoint):
        return nullcontext()
    token_ids = network.collator.encode([row.clean for row in context.corpus.train])
    return restrict_embeddings(network.encoder, chain(network.collator.tokenizer.all_special_ids, *token_ids))
