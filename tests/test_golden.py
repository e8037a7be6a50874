"""Each versioned component's output on a fixed input. If an output changes, a behaviour version must change too.

After raising a version in `maryada/components.py`, or adding a case, pin the new outputs with `make golden`.
"""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import pytest
from format1 import extract_format1
from helpers import get_sample_rows, write_csv
from tiny_generators import save_paraphraser, save_translator

from maryada.components import COMPONENTS
from maryada.models.heads import Mean
from maryada.runs.predictions import Predictions

GOLDEN_PATH = Path(__file__).parent / "fixtures" / "golden.json"
NEURAL = "encoder.name=encoder trainer.accelerator=cpu trainer.precision=32 trainer.max_epochs=2 optimizer.lr=3e-3"
TAMIL, LOGREG = f"data=sample_tamil {NEURAL}", "data=sample_tamil model=logreg"
TRANSFER = "source=sample_hindi data=sample_marathi k=5"
GENERATED = "data.train=malayalam.csv data.val=none data.test=malayalam_test.csv data.language=ml model=logreg"
GENERATED += " augment.rows=all augment.filters.min_similarity=null"
CASES = {
    "lora": f"{TAMIL} adapter.r=2",
    "qlora": f"{TAMIL} adapter=qlora head=mean",
    "full": f"{TAMIL} adapter=full head=cls loss=focal sampling=weighted",
    "convolution": f"{TAMIL} adapter=frozen head=conv",
    "linear_probe": f"{TAMIL} adapter=frozen",
    "linear_probe_transfer": f"{TRANSFER} {NEURAL} adapter=frozen",
    "leaked_validation": f"{NEURAL} data.train=train.csv data.val=val.csv trainer.max_epochs=4 optimizer.lr=0.03",
    "boosting": "data=sample_tamil model=gradient_boosting model.estimator.n_estimators=3 sampling=resample",
    "decision": "data=sample_tamil model=svm decision.calibrate=true decision.aim=macro_f1",
    "self_training": f"{TRANSFER} model=svm self_training=svm self_training.share=0.4",
    "ensemble": "-m data=sample_hindi model=svm,logreg ensemble=weighted",
    "duplicate": f"{LOGREG} augment=duplicate",
    "edits": f"{LOGREG} augment=edits augment.rows=all augment.guidance=edit augment.methods.edits.masked_lm=null",
    "back_translation": f"{GENERATED} augment=back_translation augment.methods.back_translation.name=translator",
    "paraphrase": f"{GENERATED} augment=paraphrase augment.methods.paraphrase.name=paraphraser",
}
MALAYALAM_ROWS = [["നീ ഒരു മണ്ടൻ ആണ്", "abusive"], ["നീ ഒരു മണ്ടൻ", "abusive"], ["ഒരു", "not"], ["ആണ്", "not"]]


def compute_result(train, name):
    """Return the behaviour versions that a case's run uses, and its output."""
    extract_format1(Path(), "encoder")  # stored weights, which no library's initialisation can change
    rows = get_sample_rows()
    write_csv("train.csv", rows[:120]), write_csv("val.csv", rows[80:160]), write_csv("malayalam.csv", MALAYALAM_ROWS)
    write_csv("malayalam_test.csv", [[text] for text in ("പൊട്ടൻ ആണ്", "ഒരു തന്നെ", "നീ ആണ്")], ["text"])
    arguments = shlex.split(CASES[name])
    if name == "back_translation":
        pairs = [("ml", row[0], "en", "you fool") for row in MALAYALAM_ROWS] + [("en", "you fool", "ml", "നീ പൊട്ടൻ")]
        save_translator("m2m100", Path("translator"), pairs)
    if name == "paraphrase":
        sources = ["नी ऒरु मण्टन् आण्", "नी ऒरु मण्टन्", "ऒरु", "आण्"]
        save_paraphraser(Path("paraphraser"), [("ml", source, "मण्टन् तन्नॆ") for source in sources])
    if name in ("back_translation", "paraphrase"):
        arguments += ["augment.filters.encoder=null", f"augment.methods.{name}.beams=1"]
    result = train(*arguments)
    run = result[-1] if isinstance(result, list) else result
    assert not (run.path / "augmented.jsonl").exists() or (run.path / "augmented.jsonl").read_text()
    probabilities = Predictions.read(run.path / "predictions.csv").probabilities[:6, 1]
    output = [*probabilities.round(6).tolist(), round(run.record["decision"]["threshold"] or 0, 6)]
    return {"components": run.record["components"], "output": output}


def check_result(name, actual, expected):
    if actual["components"] != expected["components"]:
        pytest.fail(f"The behaviour versions of {name} have changed. Pin its outputs with `make golden`.")
    # Four-bit products are computed in reduced precision, which differs between processors.
    if not np.allclose(actual["output"], expected["output"], rtol=0, atol=2e-2 if name == "qlora" else 2e-4):
        pytest.fail(
            f"The output of {name} changed from {expected['output']} to {actual['output']}. "
            f"Raise the behavior_version of the component that changed, among: {', '.join(actual['components'])}."
        )


@pytest.mark.parametrize("name", CASES)
def test_an_output_changes_only_with_a_behaviour_version(train, name):
    golden, actual = json.loads(GOLDEN_PATH.read_text()), compute_result(train, name)
    if os.environ.get("MARYADA_PIN_GOLDEN") and golden.get(name, {}).get("components") != actual["components"]:
        golden[name] = actual
        lines = (f"  {json.dumps(key)}: {json.dumps(golden[key])}" for key in CASES if key in golden)
        GOLDEN_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    check_result(name, actual, golden[name])


def test_a_changed_component_fails_its_golden_test(train, monkeypatch):
    pool = Mean.pool
    monkeypatch.setattr(Mean, "pool", lambda *arguments: pool(*arguments).tanh())
    with pytest.raises(pytest.fail.Exception, match=r"Raise the behavior_version.*standardised_head"):
        check_result("lora", compute_result(train, "lora"), json.loads(GOLDEN_PATH.read_text())["lora"])


def test_every_versioned_component_has_a_case():
    golden = json.loads(GOLDEN_PATH.read_text())
    assert {name for case in CASES for name in golden[case]["components"]} == COMPONENTS.keys()
