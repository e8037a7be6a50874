import shutil
from pathlib import Path

import pytest

from maryada import Classifier
from maryada.errors import MaryadaError

CORRUPTIONS = {
    "truncate": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "flip": lambda path: path.write_bytes((data := path.read_bytes())[:-9] + bytes([data[-9] ^ 1]) + data[-8:]),
    "delete": Path.unlink,
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("name", ["estimator.npz", "idf.npy", "terms.json"])
def test_damage_is_named_on_loading_and_exporting(svm, cli, name, corruption):
    cli("export", svm.path, "export")
    for directory in (shutil.copytree(svm.path, Path("run")) / "model", Path("export")):
        CORRUPTIONS[corruption](directory / name)
        assert f"{name} is damaged" in cli("predict", directory, "-t", "एक", status=1).err
    assert f"{name} is damaged" in cli("export", "run", "second", status=1).err
    assert not Path("second").exists()


def test_every_file_of_an_ensemble_is_checked(train, fast_overrides):
    model = train("-m", *fast_overrides, "adapter=full", "model=transformer,svm", "ensemble=equal")[-1].model
    paths = [path for path in model.rglob("*") if path.is_file()]
    assert len(paths) > 10
    for path in paths:
        content = path.read_bytes()
        CORRUPTIONS["truncate"](path)
        with pytest.raises(MaryadaError, match=f"{path.relative_to(model)} is damaged"):
            Classifier.load(model)
        path.write_bytes(content)
