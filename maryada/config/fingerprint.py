"""Checksums of the user's own modules, so that a stored result is never attributed to edited code."""

import ast
import hashlib
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from maryada.config.settings import Settings

_LIBRARIES = {"maryada", "torch", "sklearn", "transformers", "peft", "bitsandbytes", "pytorch_lightning"}


def hash_user_code(settings: Settings) -> dict[str, str]:
    """Return a checksum for each module that a `_target_` names, and for those that it imports from its directory."""
    checksums: dict[str, str] = {}
    packages = {target.partition(".")[0] for key, target in settings.items() if key.endswith("_target_")}
    for package in sorted(packages - _LIBRARIES):
        spec = find_spec(package)
        if origin := spec and (spec.origin or next(iter(spec.submodule_search_locations or []), None)):
            root = Path(origin).parent.parent if Path(origin).name == "__init__.py" else Path(origin).parent
            _hash_package(package, root, checksums)
    return checksums


def _hash_package(package: str, root: Path, checksums: dict[str, str]) -> None:
    spec = PathFinder.find_spec(package, [str(root)])
    if spec is None or package in _LIBRARIES:
        return
    directories = spec.submodule_search_locations
    paths = sorted(Path(next(iter(directories))).rglob("*.py")) if directories else [Path(spec.origin or "")]
    for path in paths:
        name = ".".join(path.relative_to(root).with_suffix("").parts)
        if name not in checksums and path.suffix == ".py":
            checksums[name] = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:12]
            if root.name not in ("site-packages", "dist-packages"):
                for imported_package in _list_imports(path):
                    _hash_package(imported_package, root, checksums)


def _list_imports(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes(), str(path))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
