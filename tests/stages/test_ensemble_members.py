import shutil
from pathlib import Path

from helpers import read_result_bytes

from maryada.runs.run_directory import Run


def test_members_with_the_same_name_keep_their_own_weights(train, cli):
    runs = train("-m", "data=sample_hindi", "model=svm,logreg")
    copies = [shutil.copytree(run.path, f"{index}/best") for index, run in enumerate(runs)]
    cli("ensemble", *copies, "-o", "copies")
    cli("ensemble", *(run.path for run in runs), "-o", "originals")
    assert read_result_bytes(Run(Path("copies"))) == read_result_bytes(Run(Path("originals")))
    assert "Already finished" in cli("ensemble", *copies, "-o", "copies").err
