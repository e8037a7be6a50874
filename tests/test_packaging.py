import re
import shutil
import tomllib
import zipfile
from pathlib import Path

from helpers import run_python
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
MAPPED = ("conf", "datamodules", "lightning_modules", "callbacks")


def test_a_wheel_holds_every_file_and_installs_only_maryada():
    for name in ("maryada", *MAPPED):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {
        path.as_posix() if path.parts[0] == "maryada" else f"maryada/{path.as_posix()}" for path in Path().rglob("*.*")
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, name)
    run_python("-c", "from setuptools import build_meta; build_meta.build_wheel('dist')")
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_lock_satisfies_every_dependency_and_names_only_the_public_index():
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    lock_text = (ROOT / "uv.lock").read_text()
    locked_versions = {package["name"]: package["version"] for package in tomllib.loads(lock_text)["package"]}
    for requirement in map(Requirement, pyproject["project"]["dependencies"] + pyproject["dependency-groups"]["dev"]):
        assert requirement.specifier.contains(locked_versions[requirement.name.lower()], prereleases=True)
    hosts = set(re.findall(r'\w+://([^/"]*)', lock_text))
    assert len(hosts) == 2 and all(re.search(r"(^pypi|\.pythonhosted)\.org$", host) for host in hosts)
