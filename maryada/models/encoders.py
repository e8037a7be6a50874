"""Load a pretrained encoder and its tokenizer, and reject those that would silently give poor results."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn

from maryada.errors import MaryadaError
from maryada.files import register_input
from maryada.models.hub import SMALL_FILES, is_local_directory, locate_encoder
from maryada.models.subwords import require_vowel_signs
from maryada.terminal import is_debugging

# Architectures with absolute positions and no sliding window, which accept a block-diagonal attention mask.
_POSITIONS_FROM_ZERO = {"albert", "bert", "electra"}
_POSITIONS_AFTER_PAD = {"camembert", "roberta", "xlm-roberta"}

if not is_debugging():
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


@dataclass(frozen=True)
class Pretrained:
    """A pretrained encoder.

    Args:
        name: A repository on the Hugging Face hub, or a local directory.
        revision: A branch, tag or commit of the repository.
        config: Overrides for the published model config.
        tokenizer: Keyword arguments for the tokenizer.
        trust_remote_code: Whether to run the repository's custom code.
    """

    name: str
    revision: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    tokenizer: dict[str, Any] = field(default_factory=dict)
    trust_remote_code: bool = False

    @cached_property
    def directory(self) -> Path:
        directory = locate_encoder(self.name, self.revision)
        for path in directory.iterdir():
            if path.suffix in SMALL_FILES:
                register_input(path)
        return directory

    @property
    def commit(self) -> str | None:
        return None if is_local_directory(self.name) else self.directory.name

    @cached_property
    def architecture(self) -> Any:
        try:
            config = transformers.AutoConfig.from_pretrained(self.directory, trust_remote_code=self.trust_remote_code)
        except ValueError as error:
            raise MaryadaError(
                f"transformers does not support the architecture of {self.name}. If it includes custom code that you "
                "trust, add encoder.trust_remote_code=true."
            ) from error
        if config.is_encoder_decoder:
            raise MaryadaError(f"{self.name} is an encoder-decoder model, not an encoder.")
        for key in self.config:
            if not hasattr(config, key):
                raise MaryadaError(f"encoder.config.{key} is not a setting of {self.name}.")
        config.update(self.config)
        return config

    @property
    def first_position(self) -> int | None:
        """The position id of a text's first token, or None if the architecture does not support packed rows."""
        model_type = None if self.trust_remote_code else self.architecture.model_type
        if model_type in _POSITIONS_AFTER_PAD:
            return int(self.architecture.pad_token_id) + 1
        return 0 if model_type in _POSITIONS_FROM_ZERO else None

    def load_tokenizer(self) -> Any:
        tokenizer = _load_cached_tokenizer(self.directory.resolve(), json.dumps(self.tokenizer), self.trust_remote_code)
        require_vowel_signs(tokenizer.encode, tokenizer.unk_token_id, self.name)
        return tokenizer

    def load_model(self, **options: Any) -> Any:
        """Load the encoder in fp32, regardless of the checkpoint's dtype.

        Args:
            **options: The adapter's keyword arguments for `from_pretrained`.

        Returns:
            A model that maps `input_ids` [R, W] to `last_hidden_state` [R, W, H].
        """
        model, loading_info = transformers.AutoModel.from_pretrained(
            self.directory,
            config=self.architecture,
            dtype=torch.float32,
            trust_remote_code=self.trust_remote_code,
            output_loading_info=True,
            **options,
        )
        missing_keys = sorted(loading_info["missing_keys"])
        if required_keys := [key for key in missing_keys if not key.startswith("pooler.")]:
            raise MaryadaError(
                f"The files of {self.name} are missing {len(required_keys)} weights, such as {required_keys[0]}."
            )
        for key in missing_keys:  # a randomly initialised pooler would differ at every load
            parameter = model.get_parameter(key)
            (nn.init.eye_ if parameter.ndim == 2 else nn.init.zeros_)(parameter)
        return model


@lru_cache(maxsize=2)
def _load_cached_tokenizer(directory: Path, options: str, trust_remote_code: bool) -> Any:
    return transformers.AutoTokenizer.from_pretrained(
        directory, trust_remote_code=trust_remote_code, **json.loads(options)
    )


@torch.no_grad()
def require_bidirectional(model: Any, name: str) -> None:
    """Raise if the first token's state is independent of the last token, as in a causal model."""
    last_id = model.get_input_embeddings().num_embeddings - 1
    ids = torch.tensor(
        [[last_id - 3, last_id - 2, last_id - 1], [last_id - 3, last_id - 2, last_id]], device=model.device
    )
    first_state, changed_state = (model(input_ids=row[None]).last_hidden_state[0, 0] for row in ids)
    if torch.equal(first_state, changed_state):
        raise MaryadaError(
            f"{name} is causal: its first token does not attend to later tokens. Use a bidirectional encoder. "
            "For a Gemma-3 that was trained as one, add +encoder.config.use_bidirectional_attention=true."
        )


def compute_signature(model: Any) -> str:
    """Return a hash of the encoder's biases, norms and last embedding row, which are never quantised."""
    vectors = [weight for name, weight in model.named_parameters() if weight.ndim == 1 and "pooler" not in name]
    values = torch.cat([*vectors, model.get_input_embeddings().weight[-1]]).detach().float().cpu()
    return hashlib.sha256(values.sort().values.numpy().tobytes()).hexdigest()[:16]  # independent of parameter order
