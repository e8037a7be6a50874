"""What makes two runs the same: a hash of settings and data, and the versions of the code that decides the result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from maryada.components import COMPONENTS, get_component_name
from maryada.config.settings import Settings
from maryada.files import hash_json


@dataclass(frozen=True)
class Identity:
    """`hash` locates a run. A change to `components` or `code` replaces the run at that location."""

    hash: str
    system: str  # shared by the runs that differ only by seed, draw or fold
    settings: Settings
    components: dict[str, int] = field(default_factory=dict)  # the behaviour version of each component used
    code: dict[str, str] = field(default_factory=dict)  # checksums of the user's modules, and of stored input runs

    def list_changes(self, components: Mapping[str, int], code: Mapping[str, str]) -> list[str]:
        """Return the names of the components and modules that differ from those of a stored run."""
        changed = [name for name, version in self.components.items() if components.get(name, 1) != version]
        return sorted(changed + [name for name in {*self.code, *code} if self.code.get(name) != code.get(name)])


def compute_short_hash(*parts: Any) -> str:
    return hash_json(parts)[:12]


def get_behavior_versions(settings: Settings, algorithms: Iterable[str] = ()) -> dict[str, int]:
    """Return the versions of the components that `settings` name as `_target_`s, and of the named `algorithms`."""
    names = [get_component_name(value) for key, value in settings.items() if key.endswith("_target_")]
    return {name: COMPONENTS[name].behavior_version for name in [*names, *algorithms] if name in COMPONENTS}
