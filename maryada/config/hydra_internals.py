"""Every use of Hydra's private API. Its public API has one global instance and one config directory."""

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery

__all__ = ["Hydra", "create_hydra", "get_args_parser"]


def create_hydra(config_dir: str | None) -> Hydra:
    """Return a Hydra instance that searches Maryada's config groups, and then `config_dir`."""
    search_path = create_config_search_path("pkg://maryada.conf")
    if config_dir is not None:
        search_path.prepend("command-line", f"file://{config_dir}", SearchPathQuery(provider="schema"))
    return Hydra("maryada", ConfigLoaderImpl(search_path))
