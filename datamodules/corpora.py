"""The named data modules. Each takes its reader's arguments, and those of `CorpusDataModule`."""

from importlib.resources import files
from pkgutil import resolve_name
from typing import Any

from omegaconf import OmegaConf

from .base import CorpusDataModule


def _load_reader(config_name: str) -> Any:
    """Return, as a static method, the reader that `conf/data/<config_name>.yaml` declares."""
    text = files("maryada.conf").joinpath("data", f"{config_name}.yaml").read_text(encoding="utf-8")
    return staticmethod(resolve_name(OmegaConf.create(text).reader._target_))


class HasocHindiDataModule(CorpusDataModule):
    reader = _load_reader("hasoc_hindi")


class HasocMarathiDataModule(CorpusDataModule):
    reader = _load_reader("hasoc_marathi")


class TamilAbusiveDataModule(CorpusDataModule):
    reader = _load_reader("tamil_abusive")


class TamilCategoriesDataModule(CorpusDataModule):
    reader = _load_reader("tamil_categories")


class MalayalamYoutubeDataModule(CorpusDataModule):
    reader = _load_reader("malayalam_youtube")


class MalayalamAbusiveDataModule(CorpusDataModule):
    reader = _load_reader("malayalam_abusive")


class SampleDataModule(CorpusDataModule):
    reader = _load_reader("sample_hindi")  # every sample uses this reader, with its own `language`


class CustomDataModule(CorpusDataModule):
    reader = _load_reader("custom")
