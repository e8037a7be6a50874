import os
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest
from helpers import run_python

from maryada import components
from maryada.runs import environment
from maryada.runs.run_directory import find_runs

ROOT = Path(__file__).parents[2]
SVM = ["data=sample_tamil", "model=svm"]


def test_renaming_a_module_and_editing_a_docstring_retrains_nothing(train, fast_overrides):
    commands = [SVM, fast_overrides, [*SVM, "augment=duplicate", "decision.aim=macro_f1"]]
    runs = [train(*command) for command in commands]
    package = shutil.copytree(ROOT / "maryada", Path("copy/maryada"))
    for name in ("conf", "callbacks", "datamodules", "lightning_modules"):
        shutil.copytree(ROOT / name, package / name)
    renames = {"models/heads": "models/poolers", "corpus/samplers": "corpus/row_samplers"}
    for old, new in renames.items():
        (package / f"{old}.py").rename(package / f"{new}.py")
    for path in [*package.rglob("*.py"), *package.rglob("*.yaml")]:
        source = path.read_text().replace('"""', '"""Edited. ', 1)
        for old, new in renames.items():
            source = source.replace(f"maryada/{old}".replace("/", "."), f"maryada/{new}".replace("/", "."))
        path.write_text(source)
    script = f"""
import maryada
assert "copy" in maryada.__file__ and maryada.__doc__.startswith("Edited")
runs = [maryada.train(command) for command in {commands!r}]
print(*(run.name for run in runs), type(maryada.Classifier.load(runs[0]).manifest).__name__)
"""
    result = run_python("-c", script, env={**os.environ, "PYTHONPATH": "copy"})
    assert result.stdout.split() == [*(run.name for run in runs), "Manifest"]
    assert result.stderr.count("Already finished") == 3 and "Making" not in result.stderr


def test_every_stable_name_resolves_and_no_import_path_is_stored(train, fast_overrides):
    assert all(callable(resolve_name(f"maryada.components:{name}")) for name in components.IMPORT_PATHS)
    run = train(*fast_overrides)
    stored = "".join(path.read_text() for path in (*run.path.glob("*.json"), run.path / "config.yaml"))
    stored += (run.model / "model.json").read_text()
    assert "maryada.components.lora_adapter" in stored
    assert stored.count("maryada.") == stored.count("maryada.components.")


def test_a_raised_behaviour_version_supersedes_only_the_runs_that_use_it(cli, raise_version):
    cli("train", *SVM)
    raise_version("lora_adapter")
    assert "Already finished" in cli("train", *SVM).err
    raise_version("classical_fit")
    assert "Already finished" in cli("train", *SVM, "reuse=true").err
    assert "before a change to classical_fit" in cli("train", *SVM).err
    assert len(list(Path("outputs/superseded").iterdir())) == 1


def test_a_changed_library_version_is_reported_and_retrains_nothing(cli, monkeypatch):
    cli("train", *SVM)
    versions = environment.get_library_versions()
    monkeypatch.setattr(environment, "get_library_versions", lambda: versions | {"scikit-learn": "99.0"})
    messages = cli("train", *SVM).err
    assert "Already finished" in messages and f"scikit-learn {versions['scikit-learn']} (now 99.0)" in messages


@pytest.mark.parametrize(
    ("model", "first", "second"),
    [
        ("logreg", "seed=0", "+model.estimator.random_state=null"),
        ("gradient_boosting", "model.estimator.max_features=1", "model.estimator.max_features=1.0"),
        ("gradient_boosting", "~model.estimator.max_depth", "model.estimator.max_depth=null"),
    ],
)
def test_settings_that_reach_a_part_differently_never_share_a_run(train, model, first, second):
    command = ["data=sample_tamil", f"model={model}", "model.features.characters=0"]
    command += ["model.estimator.n_estimators=2"] * (model == "gradient_boosting")
    assert train(*command, first) != train(*command, second)
    assert len(find_runs(Path("outputs"))) == 2


def test_a_real_valued_setting_is_the_same_as_an_integer_or_a_float(train):
    assert train(*SVM, "model.estimator.C=1") == train(*SVM, "model.estimator.C=1.0")
