from pathlib import Path

import pytest
from helpers import get_sample_rows, write_csv

from maryada.config.compose import Composer, resolve_config
from maryada.config.overrides import normalise_override, parse_override
from maryada.config.reference import list_keys, render_reference
from maryada.config.validation import validate_config

ROOT = Path(__file__).parents[2]
FIELDS = dict(list_keys())
GROUPS = ("data", "model", "encoder", "adapter", "head", "loss", "sampling", "augment", "self_training", "logger")


def list_leaves(node, prefix=""):
    for key, value in node.items():
        is_method = prefix == "augment.methods."
        if isinstance(value, dict) and prefix + key not in FIELDS:
            yield from list_leaves(value, f"{prefix}{'NAME' if is_method else key}.")
        elif key != "_target_":
            yield (prefix + key).replace("self_training.student.", "model."), value


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            "model=svm model.features.min_df=banana",
            "model.features.min_df must be an integer ≥ 1 or a number > 0 and ≤ 1; got 'banana'.",
        ),
        ("loss.label_smoothing=7", "loss.label_smoothing must be a number ≥ 0 and ≤ 1; got 7."),
        ("optimizer.lr=inf", "optimizer.lr must be a number > 0; got inf."),
        ("seed=true", "seed must be an integer ≥ 0; got True."),
        ("schedule.shape=square", "schedule.shape must be linear, cosine, or constant; got 'square'."),
        ("augment=edits augment.methods.edits.rate=2", "augment.methods.edits.rate must be a number ≥ 0 and ≤ 1"),
        ("self_training=svm self_training.student.estimator.C=-1", "self_training.student.estimator.C must be"),
        ("data.extra=a.csv", "data.extra must be a list; got 'a.csv'."),
        ("+schedule.warmpu=0.1", "schedule.warmpu is not supported. Did you mean warmup?"),
    ],
)
def test_an_invalid_value_is_refused_with_its_key_and_range(cli, overrides, message):
    assert message in cli("train", "data=sample_tamil", *overrides.split(), status=1).err
    assert not Path("outputs/runs").exists()


@pytest.mark.parametrize("group", GROUPS)
def test_every_shipped_key_is_described_and_valid(group):
    composer = Composer()
    for option in composer.create_hydra().config_loader.get_group_options(group):
        if not option.startswith("_"):
            values = resolve_config(composer.compose([f"{group}={option}"]))
            validate_config(values)
            keys = {key for key, _ in list_leaves(values)} - {"self_training"}
            assert keys <= FIELDS.keys() and all(FIELDS[key].description for key in keys), option


def test_the_documented_defaults_are_those_of_the_default_config():
    for key, value in list_leaves(resolve_config(Composer().compose([]))):
        if key in FIELDS and not (isinstance(value, dict) and "_target_" in value):
            assert FIELDS[key].get_default(call_default_factory=True) == value, key


def test_the_reference_page_is_current():
    assert (ROOT / "docs" / "reference.md").read_text() == render_reference(), "Run `make docs`."


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("comments (1).csv", "comments (1).csv"),
        ("comments(1).csv", "comments(1).csv"),
        ("आपत्तिजनक", "आपत्तिजनक"),
        ("epoch=1 it's.csv", "epoch=1 it's.csv"),
        ("[आपत्तिजनक,hate,1]", ["आपत्तिजनक", "hate", 1]),
        ("[{path:हिंदी (1).csv,positive:1}]", [{"path": "हिंदी (1).csv", "positive": 1}]),
        ("0.5", 0.5),
    ],
)
def test_a_value_that_hydra_rejects_is_text(value, expected):
    assert parse_override(normalise_override(f"key={value}")).value() == expected


def test_commas_still_make_a_sweep():
    override = parse_override(normalise_override("key=हिंदी.csv,b.csv"))
    assert [getattr(value, "text", value) for value in override.sweep_iterator()] == ["हिंदी.csv", "b.csv"]


def test_unquoted_text_trains_and_an_escaped_interpolation_stays_text(cli):
    spelling = {"abusive": "आपत्तिजनक", "not_abusive": "सामान्य"}
    rows = [[text, spelling[label]] for text, label in get_sample_rows()]
    for name, typed in {"comments (1).csv": "comments (1).csv", "${oc.env:HOME}.csv": r"'\${oc.env:HOME}.csv'"}.items():
        write_csv(name, rows)
        assert "test: macro-F1" in cli("train", f"data.train={typed}", "data.positive=आपत्तिजनक", "model=svm").err
        Path(name).unlink()


def test_a_config_file_that_hydra_would_ignore_is_refused(cli, svm):
    assert f"maryada resume {svm.path}" in cli("train", "--config-path", svm.path, "-cn", "config", status=1).err
    Path("mine").mkdir()
    Path("mine/config.yaml").write_text("defaults: [config, _self_]\nseed: 7\n")
    assert "would be ignored" in cli("train", "--config-path", "mine", status=1).err
    Path("mine/config.yaml").rename("mine/own.yaml")
    assert "seed: 7" in cli("train", "--config-path", "mine", "-cn", "own", "--cfg", "job").out
