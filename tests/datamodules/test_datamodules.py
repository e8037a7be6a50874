from importlib.resources import files
from pkgutil import resolve_name

import pytest
from omegaconf import OmegaConf
from pytorch_lightning import Trainer

from maryada.corpus.readers import sample
from maryada.datamodules import CorpusDataModule, HasocMarathiDataModule, SampleDataModule
from maryada.datamodules.order import BatchOrder
from maryada.lightning_modules import ClassifierModule
from maryada.models.adapters import Lora
from maryada.models.encoders import Pretrained
from maryada.models.heads import Mean
from maryada.models.network import Network


def list_batch_rows(order):
    return [indices.rows for indices in order]


def test_order_differs_by_epoch_and_repeats_for_a_seed():
    first, second = (list_batch_rows(BatchOrder(50, 8, seed=3, epoch=epoch)) for epoch in (0, 1))
    assert first == list_batch_rows(BatchOrder(50, 8, seed=3)) != second
    assert sorted(index for batch in second for index in batch) == list(range(50))


def test_a_span_gives_the_same_batches_from_any_start():
    full_epoch = list(BatchOrder(50, 8, seed=3, epoch=1))
    assert list(BatchOrder(50, 8, seed=3, epoch=1, span=range(9, 12))) == full_epoch[2:5]
    assert len({indices.seed for indices in full_epoch}) == 7


def test_ranks_split_each_batch_and_count_each_row_once():
    ranks = [list(BatchOrder(17, 8, seed=0, rank=rank, process_count=3)) for rank in range(3)]
    for batch, rank_indices in zip(list_batch_rows(BatchOrder(17, 8, seed=0)), zip(*ranks, strict=True), strict=True):
        assert sorted(index for indices in rank_indices if indices.loss_weight for index in indices.rows) == sorted(
            batch
        )
        assert sum(indices.loss_weight for indices in rank_indices) == pytest.approx(3)


@pytest.mark.filterwarnings("ignore")
def test_a_plain_lightning_script(make_tiny_encoder):
    data = SampleDataModule(language="tamil", batch_size=32, val_share=0.2)
    module = ClassifierModule(Network(Pretrained(str(make_tiny_encoder())), Lora(), Mean, classes=len(data.classes)))
    trainer = Trainer(max_epochs=2, accelerator="cpu", logger=False, enable_progress_bar=False)
    trainer.fit(module, datamodule=data)
    scores = trainer.test(module, datamodule=data, ckpt_path="best", verbose=False)[0]
    assert trainer.global_step == 8 and set(scores) == {
        "test/macro_f1",
        "test/weighted_f1",
        "test/accuracy",
        "test/loss",
    }


def test_each_configs_data_module_uses_the_configs_reader():
    paths = [path for path in files("maryada.conf").joinpath("data").iterdir() if not path.name.startswith("_")]
    assert paths
    for config in (OmegaConf.create(path.read_text()) for path in paths):
        assert resolve_name(config._target_).reader is resolve_name(config.reader._target_)


@pytest.mark.parametrize("base_class", [CorpusDataModule, HasocMarathiDataModule])
def test_a_subclass_overrides_the_reader(base_class):
    class HindiDataModule(base_class):
        reader = staticmethod(lambda: sample("hindi"))

    assert HindiDataModule().corpus == SampleDataModule(language="hindi").corpus


def test_a_named_module_takes_its_readers_options(corpora):
    first_corpus, second_corpus = (
        HasocMarathiDataModule(data_dir=corpora, split="paper", split_seed=seed).corpus for seed in (0, 1)
    )
    assert len(first_corpus.test) == 375 and first_corpus.test != second_corpus.test
