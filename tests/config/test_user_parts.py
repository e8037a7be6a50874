import signal
import sys
from pathlib import Path

import pytest
from jobs import Job, before_batch

from maryada import Classifier
from maryada.errors import MaryadaError

FILES = {
    "mine/loss/hinge.yaml": "_target_: my_parts.Hinge\nmargin: 1.0\n",
    "mine/head/first.yaml": "_target_: my_parts.First\n",
    "mine/encoder/shallow.yaml": "defaults: [_pretrained, _self_]\n_target_: my_parts.Shallow\nname: ???\n",
    "mine/data/numbers.yaml": "defaults: [_shared, _self_]\nname: numbers\nreader:\n  _target_: my_parts.numbers\n",
    "mine/my_scale.py": "SCALE = 1\n",
    "mine/my_parts.py": """
import torch
from my_scale import SCALE
from maryada.corpus.labels import Classes
from maryada.corpus.rows import Corpus, Row
from maryada.models.encoders import Pretrained
from maryada.models.heads import LinearHead

class Hinge(torch.nn.MultiMarginLoss):
    def forward(self, logits, targets):
        return SCALE * super().forward(logits, targets)

class First(LinearHead):
    def pool(self, states, batch, encoder):
        return states.flatten(0, 1)[batch.first]

class Shallow(Pretrained):
    def load_model(self, **options):
        model = super().load_model(**options)
        del model.encoder.layer[1:]
        return model

def numbers():
    rows = [Row(str(n), f"संख्या {n}", "odd" if n % 2 else "even") for n in range(60)]
    return Corpus(Classes(("even", "odd")), train=rows, hold_out=("val", "test"))
""",
}


@pytest.fixture(autouse=True)
def user_config_directory(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    yield
    unload_user_modules()


def unload_user_modules():
    for name in ("my_parts", "my_scale"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("edited", ["my_parts", "my_scale"])
def test_an_edited_loss_trains_again(cli, fast_overrides, edited):
    command = ["train", "--config-dir", "mine", *fast_overrides, "loss=hinge"]
    assert "Epoch 1/1" in cli(*command).err
    assert "Already finished" in cli(*command).err
    path = Path(f"mine/{edited}.py")
    path.write_text(path.read_text().replace("SCALE = 1", "SCALE = 2").replace("SCALE *", "3 * SCALE *"))
    unload_user_modules()
    message = cli(*command).err
    assert f"before a change to {edited} " in message and "Epoch 1/1" in message
    assert len(list(Path("outputs/superseded").iterdir())) == 1


def test_a_run_that_was_killed_before_its_loss_was_edited_starts_again(cli, fast_overrides):
    command = ["--config-dir", "mine", *fast_overrides, "loss=hinge", "checkpoint.every_n_steps=1"]
    Job(*command, fault=before_batch(4)).wait(-signal.SIGKILL)
    Path("mine/my_scale.py").write_text("SCALE = 2\n")
    messages = cli("train", *command).err
    assert "before a change to my_scale" in messages and "Resuming" not in messages
    assert list(Path("outputs/superseded").rglob("*.ckpt"))


def test_a_user_defined_head_encoder_and_corpus_train_and_load(train, fast_overrides):
    run = train(*fast_overrides, "data=numbers", "head=first", "encoder=shallow", config_dir="mine")
    assert run.metrics["test/rows"] == 6
    with pytest.raises(MaryadaError, match="--trust-code"):
        Classifier.load(run)
    classifier = Classifier.load(run, trust_code=True)
    assert classifier.classes == ["even", "odd"] and len(classifier.scorer.network.encoder.encoder.layer) == 1
