import csv
import io
import sys
from pathlib import Path

from helpers import get_sample_rows, read_csv, write_csv

from maryada import Classifier
from maryada.inference import predict

TEXTS = ["तू बेवकूफ है", "=HYPERLINK(1)", "", "आज मौसम अच्छा है, सच", "तू बेवकूफ है"]


def test_the_users_columns_and_order_are_kept_across_chunks(cli, svm, monkeypatch):
    monkeypatch.setattr(predict, "CHUNK_SIZE", 2)
    write_csv(
        "a.csv", [[f"00{index}", text, "mine"] for index, text in enumerate(TEXTS)], ["ID", "Comment", "prediction"]
    )
    cli("predict", svm.path, "a.csv", "-o", "b.csv")
    rows = read_csv("b.csv")
    assert list(rows[0]) == ["ID", "Comment", "prediction_input", "prediction", "p_not_abusive", "p_abusive"]
    assert [row["ID"] for row in rows] == ["000", "001", "002", "003", "004"] and rows[1]["Comment"] == "'=HYPERLINK(1)"
    assert [float(row["p_abusive"]) for row in rows] == Classifier.load(svm).predict_proba(TEXTS)[:, 1].tolist()


def test_standard_input_gives_a_row_for_each_line(cli, svm, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(TEXTS).encode())))
    rows = list(csv.DictReader(io.StringIO(cli("predict", svm.path).out)))
    assert [row["prediction"] for row in rows] == Classifier.load(svm).predict(TEXTS)


def test_a_submission_has_only_the_selected_columns(cli, svm):
    write_csv("a.csv", [[text] for text in TEXTS], ["Text"])
    cli("predict", svm.path, "a.csv", "-o", "b.tsv", "--columns", "id=row,Text,Class=prediction", "--no-header")
    labels = Classifier.load(svm).predict(TEXTS)
    expected = [f"{index}\t{text}\t{label}" for index, (text, label) in enumerate(zip(TEXTS, labels, strict=True), 1)]
    assert Path("b.tsv").read_text().splitlines() == [line.replace("\t=", "\t'=") for line in expected]


def test_a_submission_keeps_ids_and_labels_exact_and_guards_its_text(cli, train):
    write_csv("train.csv", [[text, "+a" if label == "abusive" else "-b"] for text, label in get_sample_rows()])
    run = train("data.train=train.csv", "model=svm")
    write_csv(
        "a.csv", [["-x1", "@y", "=1+1", "=2+2"], ["-x2", "+z", "@SUM(1,1)", ""]], ["ref", "video_id", "text", "title"]
    )
    cli("predict", run.path, "a.csv", "--columns", "ref,video_id,text,title,prediction", "-o", "b.csv")
    first, second = (list(row.values()) for row in read_csv("b.csv"))
    assert first[:4] == ["-x1", "@y", "'=1+1", "'=2+2"] and second[:3] == ["-x2", "+z", "'@SUM(1,1)"]
    assert {first[4], second[4]} <= {"+a", "-b"}
    assert "\n'=1+1," in cli("predict", run.path, "a.csv", "--columns", "text,prediction").out


def test_a_terminal_is_sent_no_control_codes(cli, svm, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: self is sys.stdout)
    assert r"\x1b[2J[bold]" in cli("predict", svm.path, "--text", "\x1b[2J[bold]").out


def test_invalid_arguments_change_no_file(cli, svm):
    original_bytes = write_csv("a.csv", [["एक"]], ["text"]).read_bytes()
    for arguments, message in [
        (["a.csv", "-o", "a.csv"], "would overwrite"),
        (["a.csv", "-o", "b.pdf"], "must end in"),
        (["a.csv", "--columns", "idd"], "no column 'idd'"),
        (["a.csv", "--device", "tpu"], "device must be"),
        (["absent.csv"], "no file"),
    ]:
        assert message in cli("predict", svm.path, *arguments, status=1).err
    assert "neither a run" in cli("predict", ".", "a.csv", status=1).err
    assert [path.read_bytes() for path in Path().iterdir()] == [original_bytes]


def test_empty_and_repeated_column_names_are_numbered(cli, svm):
    write_csv(
        "a.csv",
        [["आज बाज़ार में भीड़ थी", "", "", "a", "b"], ["कल फिर मिलते हैं", "", "", "c", "d"]],
        ["text", "", "", "note", "note"],
    )
    header = cli("predict", svm.path, "a.csv").out.partition(",prediction")[0]
    assert header == "text,column_2,column_3,note,note_5"
