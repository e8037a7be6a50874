import json
from pathlib import Path

import pytest
import torch
import transformers
from tiny_models import save_encoder

from maryada.errors import MaryadaError
from maryada.models.adapters import Lora
from maryada.models.encoders import Pretrained
from maryada.models.heads import FirstToken
from maryada.models.network import Network
from maryada.models.subwords import load_subwords


@pytest.mark.parametrize(
    ("preset", "architecture"), [("muril", "bert-mlm"), ("indicbert_v2", "bert"), ("indicbert_v3", "gemma3")]
)
def test_presets_train_on_their_architecture(train, make_tiny_encoder, preset, architecture):
    run = train(
        "data=sample_tamil",
        f"encoder={preset}",
        f"encoder.name={make_tiny_encoder(architecture)}",
        "head=cls",
        "trainer.max_steps=2",
    )
    assert run.metrics["test/rows"] == 40


def test_a_missing_pooler_is_the_same_at_every_load(make_tiny_encoder):
    first_weight, second_weight = (
        Pretrained(str(make_tiny_encoder("bert-mlm"))).load_model().pooler.dense.weight for _ in range(2)
    )
    assert torch.equal(first_weight, second_weight)


def test_a_causal_encoder_is_rejected(train, make_tiny_encoder):
    with pytest.raises(MaryadaError, match="is causal"):
        train("data=sample_tamil", f"encoder.name={make_tiny_encoder('gemma3')}")


def test_a_tokenizer_that_drops_vowel_signs_is_rejected(train):
    directory = save_encoder("bert", Path("stripping"), strip_accents=True)
    with pytest.raises(MaryadaError, match="drops vowel signs"):
        train("data=sample_tamil", f"encoder.name={directory}")
    with pytest.raises(MaryadaError, match="drops vowel signs"):
        load_subwords(str(directory))


def test_a_bare_vocabulary_follows_its_tokenizer_config():
    Path("vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "நாய்", "நாய"]))
    Path("tokenizer_config.json").write_text(json.dumps({"do_lower_case": False, "strip_accents": False}))
    assert load_subwords(".").encode("நாய்").tokens == ["[CLS]", "நாய்", "[SEP]"]


def test_lora_has_the_papers_parameter_count(make_tiny_encoder):
    shape = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
    with torch.device("meta"):
        encoder = transformers.BertModel(transformers.BertConfig(**shape))
        Lora().apply(encoder)
        head = FirstToken(768, 2, 128)
    assert sum(p.numel() for p in [*encoder.parameters(), *head.parameters()] if p.requires_grad) == 2_680_322


def test_settings_that_are_invalid_for_the_encoder_are_rejected(make_tiny_encoder):
    with pytest.raises(MaryadaError, match=r"no layer 'q_proj'.*query"):
        Network(Pretrained(str(make_tiny_encoder())), Lora(targets=["query", "q_proj"]), FirstToken, 2)
    with pytest.raises(MaryadaError, match="more than the 260 tokens"):
        Network(Pretrained(str(make_tiny_encoder())), Lora(), FirstToken, 2, max_length=512)
