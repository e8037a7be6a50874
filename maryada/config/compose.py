"""Composing configs with Hydra, with errors that name the cause and the remedy."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from maryada.config.hydra_internals import Hydra, create_hydra
from maryada.errors import MaryadaError, format_suggestion

if TYPE_CHECKING:
    from maryada.corpus.rows import Corpus


@dataclass(frozen=True)
class Composer:
    """Composes from Maryada's config groups and from those in the user's `config_dir`."""

    config_dir: str | None = None
    config_name: str = "config"
    corpus_cache: dict[str, "Corpus"] = field(default_factory=dict, compare=False)  # a command reads each corpus once

    def create_hydra(self) -> Hydra:
        if self.config_dir is not None and not Path(self.config_dir).is_dir():
            raise MaryadaError(f"Config directory {self.config_dir} does not exist.")
        return create_hydra(self.config_dir)

    def extend_import_path(self, other_directory: str | None = None) -> None:
        """Let a `_target_` name a module in the working directory, in `config_dir` or in `other_directory`."""
        directories = (str(Path.cwd()), self.config_dir, other_directory)
        sys.path.extend(path for path in directories if path and path not in sys.path)

    def compose(self, overrides: Sequence[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        with self.translate_errors():
            return self.create_hydra().compose_config(self.config_name, list(overrides), mode)

    def compose_data_group(self, name: str) -> Any:
        """Return the unresolved `data` node of `data=<name>`."""
        return _compose_data_group(self.config_dir, name)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Raise Hydra's and OmegaConf's errors as one-line `MaryadaError`s."""
        try:
            yield
        except (HydraException, OmegaConfBaseException) as error:
            raise MaryadaError(self._describe_error(error)) from error

    def _describe_error(self, error: Exception) -> str:
        message = str(error).strip()
        if "hydra/sweeper/optuna" in message:
            return "This search needs Optuna's sweeper. In Maryada's directory, run: pip install '.[search]'"
        if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
            group, _, name = error.missing_cfg_file.rpartition("/")
            options = [option for option in error.options if not option.startswith("_")]
            return f"There is no {group}={name}.{format_suggestion(name, options)} The choices: {', '.join(options)}."
        if isinstance(error, OverrideParseException):
            return f"Cannot parse the override {error.override!r}. Write key=value."
        if match := re.search(r"Ambiguous value for argument '(.*)'", message):
            return f"{match[1]} lists several values. To sweep them, use `maryada train -m`."
        if match := re.search(r"Could not override '([^']*)'", message):
            keys = _list_keys(OmegaConf.to_container(self.compose([])))
            hint = format_suggestion(match[1], {*keys, *self.create_hydra().list_all_config_groups()} - {match[1]})
            return f"There is no setting {match[1]} in this config.{hint} See `maryada train --cfg job`."
        return message.splitlines()[0] if message else type(error).__name__


def resolve_config(cfg: DictConfig) -> dict[str, Any]:
    """Return a composed config as plain data, without its `hydra` node."""
    job_config = OmegaConf.masked_copy(cfg, [str(key) for key in cfg if key != "hydra"])
    return cast(dict[str, Any], OmegaConf.to_container(job_config, resolve=True, throw_on_missing=True))


@cache
def _compose_data_group(config_dir: str | None, name: str) -> Any:
    return OmegaConf.to_container(Composer(config_dir).compose([f"data={name}"]).data)


def _list_keys(node: Any, prefix: str = "") -> list[str]:
    if not isinstance(node, dict):
        return []
    return [key for name, value in node.items() for key in (prefix + name, *_list_keys(value, f"{prefix}{name}."))]
