"""Tiny translation and paraphrase models with the real architectures, overfitted to a few sentences."""

import json

import sentencepiece
import torch
import transformers

_MODEL_CONFIG = {
    "d_model": 48,
    "max_position_embeddings": 256,
    "dropout": 0.0,
    "attention_dropout": 0.0,
    "scale_embedding": True,
}
for _side in ("encoder", "decoder"):
    _MODEL_CONFIG |= {
        f"{_side}_layers": 1,
        f"{_side}_attention_heads": 2,
        f"{_side}_ffn_dim": 96,
        f"{_side}_layerdrop": 0.0,
    }


def _list_characters(texts):
    return sorted(set("".join(texts).replace(" ", "▁") + "▁कुलेाநாய்പുലകാ്"))


def _overfit_model(model, examples, pad_id):
    """`examples` are (source ids, decoder ids), the latter starting with the decoder's start token."""
    sources, targets = (
        torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids in side], batch_first=True, padding_value=pad_id)
        for side in zip(*examples, strict=True)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    for _ in range(600):
        logits = model(sources, attention_mask=sources != pad_id, decoder_input_ids=targets[:, :-1]).logits
        loss = torch.nn.functional.cross_entropy(logits.transpose(1, 2), targets[:, 1:], ignore_index=pad_id)
        if loss < 0.01:
            return model
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    raise AssertionError("the model did not reach a loss of 0.01 in 600 steps")


def save_translator(architecture, directory, pairs):
    """`pairs` are (source language, text, target language, text), in the tokenizer's own codes."""
    directory.mkdir()
    texts = [text for pair in pairs for text in pair[1::2]]
    vocabulary = {
        piece: index for index, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *_list_characters(texts)])
    }
    if architecture == "m2m100":
        with (directory / "pieces.model").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(_list_characters(texts)), model_writer=file, model_type="char",
                use_all_vocab=True, character_coverage=1.0, hard_vocab_limit=False, minloglevel=2,
            )  # fmt: skip
        (directory / "vocab.json").write_text(json.dumps(vocabulary))
        tokenizer = transformers.M2M100Tokenizer(str(directory / "vocab.json"), str(directory / "pieces.model"))
    else:
        tokenizer = transformers.NllbTokenizer(vocab=vocabulary, merges=[])
    examples = []
    for source, text, target, translation in pairs:
        tokenizer.src_lang, tokenizer.tgt_lang = source, target
        encoded = tokenizer(text, text_target=translation)
        examples.append((encoded["input_ids"], [tokenizer.eos_token_id, *encoded["labels"]]))
    torch.manual_seed(0)
    config = transformers.M2M100Config(vocab_size=len(vocabulary) + 220, **_MODEL_CONFIG)
    _overfit_model(transformers.M2M100ForConditionalGeneration(config), examples, pad_id=1).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def save_paraphraser(directory, pairs):
    """`pairs` are (language, text, paraphrase), in Devanagari. As in the real one, `</s>` is not the eos token."""
    tags = ["<s>", "</s>", "<2hi>", "<2mr>", "<2ta>", "<2ml>"]
    texts = [text for pair in pairs for text in pair[1:]]
    whole_words = sorted({f"▁{word}" for text in texts for word in text.split()})
    pieces = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]", *whole_words, *_list_characters(texts), *tags]
    tokenizer = transformers.AlbertTokenizer(
        vocab=[(piece, -1.0) for piece in pieces], do_lower_case=False, keep_accents=True, extra_special_tokens=tags
    )
    examples = [
        tuple(
            tokenizer.encode(side, add_special_tokens=False)
            for side in (f"{text} </s> <2{tag}>", f"<2{tag}> {paraphrase} </s>")
        )
        for tag, text, paraphrase in pairs
    ]
    torch.manual_seed(0)
    config = transformers.MBartConfig(vocab_size=len(tokenizer), pad_token_id=0, **_MODEL_CONFIG)
    _overfit_model(transformers.MBartForConditionalGeneration(config), examples, pad_id=0).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    # The published tokenizer strips vowel signs unless keep_accents is set.
    settings = json.loads((directory / "tokenizer_config.json").read_text())
    (directory / "tokenizer_config.json").write_text(
        json.dumps({**settings, "keep_accents": False, "do_lower_case": True})
    )
    return directory
