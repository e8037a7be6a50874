"""Small random encoders of the real architectures."""

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from maryada.corpus.readers import sample

_SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 128}
_GEMMA = {
    "num_key_value_heads": 1,
    "head_dim": 32,
    "sliding_window": 16,
    "layer_types": ["sliding_attention", "full_attention"],
}
_MODERN = {"local_attention": 8, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
ARCHITECTURES = {
    "bert": (transformers.BertModel, {}),
    "bert-mlm": (transformers.BertForMaskedLM, {}),  # no pooler
    "xlm-roberta": (transformers.XLMRobertaModel, {"type_vocab_size": 1}),
    "albert": (transformers.AlbertModel, {"embedding_size": 64}),
    "modernbert": (transformers.ModernBertModel, _MODERN),
    "gemma3": (transformers.Gemma3TextModel, _GEMMA),  # causal, as published without its own code
}


def make_tokenizer(strip_accents=False):
    """Whole words of the samples' training files, and single letters for the rest. Padding is not id 0."""
    languages = ("hindi", "marathi", "tamil", "malayalam")
    words = [word for language in languages for row in sample(language).train for word in row.text.split()]
    letters = sorted({letter for word in words for letter in word})
    common = sorted({word for word in words if words.count(word) > 2} - set(letters))
    pieces = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters), *common]
    tokenizer = Tokenizer(models.WordPiece({piece: index for index, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False, strip_accents=strip_accents)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", None, [("[CLS]", 2), ("[SEP]", 3)])
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("unk", "pad", "cls", "sep", "mask")}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special)


def save_encoder(kind, directory, strip_accents=False, **shape):
    model, settings = ARCHITECTURES[kind]
    tokenizer = make_tokenizer(strip_accents)
    torch.manual_seed(0)
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 260, "pad_token_id": 1, "initializer_range": 0.1}
    model(model.config_class(**_SIZES | sizes | settings | shape)).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory
