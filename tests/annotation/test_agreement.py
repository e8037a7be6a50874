import json
import random
from pathlib import Path

import pytest
from helpers import get_sample_rows, read_csv, write_csv
from sklearn.metrics import cohen_kappa_score

from maryada.annotation.kappa import compute_cohen_kappa, compute_fleiss_kappa
from maryada.corpus.readers import custom
from maryada.tables.writer import escape_formula, write_table
from maryada.text.label_spelling import is_abusive

FIXTURES = Path(__file__).parents[1] / "fixtures" / "tables"


def write_sheet(*labels, names=("label_1", "label_2", "label_3")):
    rows = [[f"some text {index}", *row_labels] for index, row_labels in enumerate(labels)]
    return write_csv("sheet.csv", rows, ["comment", *names[: len(labels[0])]])


@pytest.fixture
def run_agreement(cli):
    return lambda *arguments: json.loads(cli("agreement", *arguments, "--json").out)


@pytest.mark.parametrize("classes", ["01", "abcde"])
def test_cohens_kappa_matches_scikit_learn_on_complete_pairs(classes):
    generator = random.Random(0)
    first = generator.choices([*classes, None], k=300)
    second = [label if generator.random() < 0.6 else generator.choice([*classes, None]) for label in first]
    complete_pairs = [pair for pair in zip(first, second, strict=True) if None not in pair]
    assert compute_cohen_kappa(first, second).kappa == pytest.approx(
        cohen_kappa_score(*zip(*complete_pairs, strict=True))
    )


# The next two are worked examples in the README of Gwet's R package irrCAC: distrib.6raters and cac.raw4raters.
def test_fleiss_kappa_matches_the_published_example():
    table = "00060 03003 01401 00006 03030 20400 00402 20310 20040 00006 10050 11040 03300 10050 02031"
    result = compute_fleiss_kappa(
        "".join(label * int(count) for label, count in zip("abcde", row, strict=True)) for row in table.split()
    )
    assert (result.observed, result.expected, result.kappa) == pytest.approx(
        (0.5511111, 0.2340741, 0.4139265), abs=1e-7
    )


def test_krippendorffs_alpha_matches_the_published_example_with_missing_labels(run_agreement):
    table = "11-1 2232 3333 3333 2222 1234 4444 1121 2222 -555 --11 --3-"
    result = run_agreement(write_sheet(*table.split(), names="ABCD"))
    assert (result["statistic"], result["rows"], len(result["pairs"])) == ("Fleiss", 11, 6)
    assert result["observed"] == pytest.approx(0.8181818)
    assert result["krippendorff"]["alpha"] == pytest.approx(0.74342, abs=1e-5)


def test_rows_with_one_label_do_not_affect_fleiss_kappa(run_agreement):
    result = run_agreement(FIXTURES / "sparse_overlap.csv")
    assert (result["rows"], result["rows_read"]) == (10, 46)
    assert result["kappa"] == pytest.approx(7 / 15)
    assert result["krippendorff"]["alpha"] == pytest.approx(1 - (8 / 15) * (29 / 30))


def test_gap_marks_can_be_named(cli, run_agreement):
    file = write_sheet(["1.0", "1.0"], ["0.0", "0.0"], ["NL", "1.0"], ["0.0", "nl"])
    assert "pass --gap" in cli("agreement", file).err
    result = run_agreement(file, "--gap", "NL")
    assert (result["rows"], result["kappa"], result["majority"]) == (2, 1, {"0": 2, "1": 2})


def test_uli_has_only_numeric_labels_once_its_gap_mark_is_named(corpora, run_agreement):
    result = run_agreement(corpora / "uli_hindi" / "train_hi_l1.csv", "--gap", "NL")
    assert len(result["labellers"]) == 5 and set(result["majority"]) <= {"0", "0.5", "1"}


def test_one_row_per_annotation_gives_the_kappa_between_annotators(run_agreement):
    rows = read_csv(FIXTURES / "label_studio_long.csv")
    first, second = ([row["label"] for row in rows if row["annotator"] == name] for name in "12")
    result = run_agreement(FIXTURES / "label_studio_long.csv")
    assert (result["labellers"], result["rows"]) == (["1", "2"], 20)
    assert result["kappa"] == pytest.approx(cohen_kappa_score(first, second))


@pytest.mark.parametrize(
    ("header", "options"),
    [
        (["id", "text", "worker_id", "sentiment"], []),
        (["id", "text", "who", "verdict"], ["--labeller", "who", "--label-column", "verdict"]),
    ],
)
def test_annotations_are_grouped_by_text_when_each_has_its_own_id(cli, header, options):
    annotations = [["a b", 1, 1], ["c d", 1, 0], ["a b", 2, 0], ["c d", 2, 0], ["a b", 2, 1]]
    file = write_csv("a.csv", [[index, *row] for index, row in enumerate(annotations)], header)
    result = cli("agreement", file, "--json", *options)
    assert (json.loads(result.out)["rows"], json.loads(result.out)["kappa"]) == (2, 1)
    assert "1 row: replaced by the same annotator's later label" in result.err


def test_the_labeller_limit_is_stated(cli):
    file = write_csv("a.csv", [["a b", f"w{index}", "HOF"] for index in range(501)], ["text", "annotator", "label"])
    assert "501 labellers, and the limit is 500" in cli("agreement", file, status=1).err


def test_ties_and_gaps_are_counted_and_get_no_label(run_agreement):
    file = write_sheet("000", "011", ["0", "1", ""], ["", "1.0", "NA"], ["", "", ""])
    result = run_agreement(file, "-o", "out.csv", "--disagreements", "differ.csv")
    assert (result["majority"], result["left_out"]) == ({"0": 1, "1": 2}, {"no label": 1, "tie": 1})
    assert ["".join(list(row.values())[2:]) for row in read_csv("out.csv")] == ["033", "123", "111"]
    assert [(row["row"], row["majority"]) for row in read_csv("differ.csv")] == [("3", "1"), ("4", "")]
    assert run_agreement(file, "--min-labels", 2)["left_out"]["too few labels"] == 1


def test_synonymous_labels_merge_unless_one_labeller_uses_both(run_agreement):
    assert (
        run_agreement(write_sheet(["HOF", "offensive"], ["hof ", "Offensive"], ["NOT", "not offensive"]))["kappa"] == 1
    )
    assert (
        run_agreement(write_sheet(["hate", "hate"], ["offensive", "hate"], ["offensive", "offensive"]))["disagreements"]
        == 1
    )


def test_digits_in_other_scripts_are_the_same_label(run_agreement):
    result = run_agreement(write_sheet(["१", "1."], ["൦", "０"], ["1", "1"]))
    assert (result["kappa"], result["majority"]) == (1, {"0": 1, "1": 2})


def test_purged_rows_count_for_kappa_but_are_not_written(cli):
    file = write_csv("a.csv", [["x1", "a b", 0, 0], ["x2", "", 1, 1]], ["id", "comment", "label_1", "label_2"])
    result = cli("agreement", file, "--json", "-o", "out.csv")
    assert json.loads(result.out)["rows"] == 2 and "no text, from row 3" in result.err
    assert [row["id"] for row in read_csv("out.csv")] == ["x1"]


def test_labeller_columns_are_detected(cli, run_agreement):
    rows = [[7, "a b", "v", 0, 0, 0, "hard"], [8, "c d", "v", 1, 0, 1, ""]]
    file = write_csv("a.csv", rows, ["id", "text", "video", "Rater A", "Rater B", "label", "rater notes"])
    assert run_agreement(file)["labellers"] == ["Rater A", "Rater B"]
    assert "Not counted: label" in cli("agreement", file).err
    assert run_agreement(file, "--labeller", "rater_a", "--labeller", 6)["kappa"] == 1


def test_a_constant_label_has_no_kappa_and_a_typo_logs_a_warning(cli, run_agreement):
    assert run_agreement(write_sheet("11", "11"))["kappa"] is None
    assert "row 4: only label_2 has 'O'" in cli("agreement", write_sheet("00", "11", "0O")).err


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_a_formula_like_text_round_trips(cli, suffix):
    texts = ["=1+1 പോടാ", "@someone പോടാ", "-പോടാ", "'quoted'", "\x1b[31m[red]x"]
    write_table(Path(f"sheet.{suffix}"), ["comment", "a", "b", "c"], [[text, 0, 0, 1] for text in texts[:4]])
    for output in ("out.jsonl", "out.csv"):
        cli("agreement", f"sheet.{suffix}", "-o", output, *(f"--labeller={name}" for name in "abc"))
    assert [json.loads(line)["comment"] for line in Path("out.jsonl").read_text().splitlines()] == texts[:4]
    assert [row["comment"] for row in read_csv("out.csv")] == list(map(escape_formula, texts[:4]))
    assert (
        r"\x1b[31m[red]x" in cli("agreement", write_csv("a.csv", [[texts[4], 0, 1]], ["text", "rater1", "rater2"])).out
    )


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([["0", ""], ["1", ""]], [], "two or more columns"),
        ([["0", ""], ["", "0"]], [], "nothing to compare"),
        ([["0", "yes"], ["1", "no"]], [], "the other labellers use 'yes', 'no'"),
        (["01", "10"], ["-o", "out.csv"], "No row has both"),
        (["00", "11"], ["-o", "./sheet.csv"], "different files"),
        (["00", "11"], ["--labeller", "nobody"], "no column 'nobody'"),
        (["00", "11"], ["--labeller", "label_1", "--labeller", "2"], "twice"),
    ],
)
def test_bad_input_gives_one_message_and_changes_nothing(cli, labels, options, message):
    original_bytes = write_sheet(*labels).read_bytes()
    assert message in cli("agreement", "sheet.csv", *options, status=1).err
    assert [path.read_bytes() for path in Path().iterdir()] == [original_bytes]


def test_the_majority_file_trains_in_the_papers_convention(cli):
    rows = [[text, int(not is_abusive(label))] for text, label in get_sample_rows("malayalam")]
    write_csv("sheet.csv", [[text, label, label, 1] for text, label in rows], ["comment", "A", "B", "C"])
    cli("agreement", "sheet.csv", "-o", "majority.csv")
    majority_corpus, paper_corpus = (
        custom(path, positive=0) for path in ("majority.csv", write_csv("paper.csv", rows, ["comment", "label"]))
    )
    assert majority_corpus.classes.positive == paper_corpus.classes.positive == "0"
    assert [row[1:] for row in majority_corpus.train] == [row[1:] for row in paper_corpus.train]
    cli("train", "data.train=majority.csv", "data.positive=0", "model=svm")
    assert {row["prediction"] for row in read_csv(next(Path("outputs/runs").glob("*/predictions.csv")))} == {"0", "1"}


def test_an_annotator_column_beside_labeller_columns_is_not_the_long_layout(run_agreement):
    file = write_sheet(["0", "0", "asha"], ["1", "1", "ravi"], names=("label_1", "label_2", "annotator"))
    assert run_agreement(file, "--labeller", "label_1", "--labeller", "label_2")["kappa"] == 1
    assert run_agreement(file)["labellers"] == ["label_1", "label_2"]
