from collections import Counter
from pathlib import Path

import pytest
from helpers import get_sample_rows, write_csv

from maryada import Classifier
from maryada.corpus import readers
from maryada.corpus.prepare import PreparationConfig, prepare_corpus
from maryada.errors import MaryadaError
from maryada.tables.writer import write_table


def get_split_sizes(corpus):
    return len(corpus.train), len(corpus.val), len(corpus.test)


def count_labels(rows):
    return Counter(row.label for row in rows)


def list_pairs(rows):
    return [(row.text, row.label) for row in rows]


@pytest.mark.parametrize(
    ("reader", "options", "expected"),
    [
        (readers.hasoc_hindi, {}, (4665 + 2963 + 4594, 0, 1318 + 663 + 1532)),
        (readers.hasoc_marathi, {}, (1874, 0, 625)),
        (readers.hasoc_marathi, {"split": "paper"}, (1499, 0, 375)),
        (readers.tamil_abusive, {}, (3652, 0, 913)),
        (readers.tamil_abusive, {"split": "paper"}, (3286, 366, 913)),
        (readers.tamil_categories, {}, (8181, 2046, 2556)),
        (readers.malayalam_youtube, {}, (16010, 1999, 2001)),
        (readers.malayalam_youtube, {"labels": "five"}, (16010, 1999, 2001)),
        (readers.malayalam_abusive, {}, (2933, 629, 629)),
    ],
)
def test_real_row_counts(corpora, reader, options, expected):
    assert get_split_sizes(reader(corpora, **options)) == expected


def test_real_label_counts(corpora):
    hindi = prepare_corpus(readers.hasoc_hindi(corpora, "paper"), PreparationConfig())
    assert (get_split_sizes(hindi), count_labels(hindi.train)) == ((13326, 0, 663), {"NOT": 8008, "HOF": 5318})
    assert count_labels(readers.hasoc_marathi(corpora, "paper").test) == {"NOT": 241, "HOF": 134}
    tamil = readers.tamil_categories(corpora)
    assert sorted(count_labels(tamil.train).values()) == [163, 207, 299, 336, 392, 497, 1276, 5011]
    assert tamil.dropped.total() == 12
    assert count_labels(readers.malayalam_youtube(corpora).train)["Offensive"] == 239 + 191 + 140


def test_the_two_marathi_training_files_are_one_corpus(corpora):
    directories = (corpora / "mold", corpora / "hasoc2021_marathi")
    mold, hasoc = (
        [row[2:] for row in prepare_corpus(readers.hasoc_marathi(directory), PreparationConfig()).train]
        for directory in directories
    )
    assert mold == hasoc


def test_hasoc_hindi_reads_the_available_years():
    write_csv(
        "d/x/hindi_dataset.tsv", [["a1", "एक", "HOF", "PRFN"]], ["text_id", "text", "task_1", "task_2"], delimiter="\t"
    )
    assert list_pairs(readers.hasoc_hindi("d").train) == [("एक", "HOF")]
    write_table(
        Path("d/hasoc_2020_hi_train.xlsx"), ["tweet_id", "text", "task1"], [["1127755185944711170", "दो\nतीन", "NOT"]]
    )
    write_csv("d/hi_Hasoc2021_train.csv", [[9, "f0", "चार", "NOT"]], ["", "_id", "text", "task_1"])
    write_csv("d/hi_Hasoc2021_test_task1.csv", [["f1", "पाँच"]], ["_id", "text"])
    corpus = readers.hasoc_hindi("d")
    assert list_pairs(corpus.train) == [("एक", "HOF"), ("दो\nतीन", "NOT"), ("चार", "NOT")]
    assert (corpus.train[1].id, list_pairs(corpus.test)) == ("1127755185944711170", [("पाँच", None)])
    with pytest.raises(MaryadaError, match="all three years"):
        readers.hasoc_hindi("d", "paper")


def test_tamil_layouts():
    Path("ta-misogyny-train.csv").write_text(
        "Misandry\tஒன்று\nNot-Tamil\tone\nNone-of-the-above\t\nHope-Speech\tஇரண்டு\n"
    )
    corpus = readers.tamil_categories(".")
    assert list_pairs(corpus.train) == [("ஒன்று", "Misandry"), ("இரண்டு", "Hope-Speech")]
    assert corpus.dropped == {("train", "labelled Not-Tamil"): 1, ("train", "no text"): 1}
    write_csv("trainV2.csv", [["ஒன்று", "abusive "], ["இரண்டு", "Non-abusive"]], ["Text", "Class"])
    write_csv("TestV2 - testV2.csv", [["மூன்று, நான்கு"]], ["Text"])
    corpus = readers.tamil_abusive(".")
    assert list_pairs(corpus.train + corpus.test) == [
        ("ஒன்று", "Abusive"),
        ("இரண்டு", "Non-Abusive"),
        ("மூன்று, நான்கு", None),
    ]


def test_malayalam_and_marathi_layouts():
    Path("mal_full_offensive_train.csv").write_text("ഒന്ന്\tOffensive_Untargetede\t\none, two\tnot-malayalam\t\n")
    assert [row.label for row in readers.malayalam_youtube(".").train] == ["Offensive", "Not_offensive"]
    assert [row.label for row in readers.malayalam_youtube(".", "five").train] == [
        "Offensive_Untargetede",
        "not-malayalam",
    ]
    write_csv("AWM_train.csv", [["ഒന്ന്", "Abusive"]], ["Text", "Class"])
    write_csv("AWM_test_with_labels.csv", [[7, "രണ്ട്", "Non-Abusive"]], ["id", "Text", "Class"])
    assert readers.malayalam_abusive(".").test[0][:3] == ("7", "രണ്ട്", "Non-Abusive")
    write_csv("MOLD_train.csv", [["एक", "offensive"], ["दोन", "not offensive"]], ["Tweet", "Class"])
    assert list_pairs(readers.hasoc_marathi(".").train) == [("एक", "HOF"), ("दोन", "NOT")]


def test_two_different_files_of_one_name_are_refused():
    for directory in "ab":
        write_csv(f"{directory}/trainV2.csv", [["ஒன்று", "Abusive"]])
    assert len(readers.tamil_abusive(".").train) == 1
    write_csv("b/trainV2.csv", [["இரண்டு", "Abusive"]])
    with pytest.raises(MaryadaError, match="same name but different"):
        readers.tamil_abusive(".")


def test_custom_splits_are_held_out_unless_given_or_skipped():
    path = write_csv("a.csv", get_sample_rows())
    assert get_split_sizes(prepare_corpus(readers.custom(path), PreparationConfig())) == (243, 27, 30)
    assert get_split_sizes(prepare_corpus(readers.custom(path, test="none"), PreparationConfig())) == (270, 30, 0)
    assert get_split_sizes(prepare_corpus(readers.custom(path, val="none", test=path), PreparationConfig())) == (
        300,
        0,
        300,
    )
    assert get_split_sizes(prepare_corpus(readers.custom(path), PreparationConfig(fit_on="train+val"))) == (270, 0, 30)
    assert get_split_sizes(prepare_corpus(readers.custom(path), PreparationConfig(), k=5)) == (10, 0, 30)


def test_filters_apply_only_to_training_and_count_dropped_rows():
    rows = [["एक दो", "HOF"], ["एक  दो", "HOF"], ["one two तीन", "NOT"], ["@user", "NOT"], ["चार", "NOT"], ["पाँच", ""]]
    path = write_csv("a.csv", rows)
    corpus = prepare_corpus(
        readers.custom(path, "none", path), PreparationConfig(drop_duplicates=True, max_code_mixing=0.5)
    )
    assert get_split_sizes(corpus) == (2, 0, 6)
    assert {reason for _, reason in corpus.dropped} == {"duplicate", "code-mixed", "empty once normalised", "no label"}


@pytest.mark.parametrize("language", ["hindi", "marathi", "tamil", "malayalam"])
def test_samples_allow_fifty_shots_and_do_not_leak(language):
    corpus = prepare_corpus(readers.sample(language), PreparationConfig(), k=50)
    assert len(corpus.train) == 100 and len(corpus.test) >= 40
    assert not {row.text for row in readers.sample(language).train} & {row.text for row in corpus.test}


def test_a_named_corpus_trains_on_another_label_column(train):
    categories = ["NONE", "HATE", "OFFN", "PRFN"]
    rows = [
        [text, "HOF" if index % 4 else "NOT", categories[index % 4]]
        for index, (text, _) in enumerate(get_sample_rows())
    ]
    write_csv("d/hindi_dataset.tsv", rows, ["text", "task_1", "task_2"], delimiter="\t")
    write_csv("d/hindi_test_1509.csv", rows[:8], ["text", "task1", "task2"])
    write_csv("d/hi_Hasoc2021_test_task1.csv", [["f1", "पाँच"]], ["_id", "text"])
    assert [row.label for row in readers.hasoc_hindi("d", label_column="task_2").test] == [*categories * 2, None]
    assert readers.hasoc_hindi("d", label_column="task_1") == readers.hasoc_hindi("d")
    run = train("data=hasoc_hindi", "data_dir=d", "data.label_column=task_2", "model=svm")
    assert Classifier.load(run.path).classes == sorted(categories)
    with pytest.raises(MaryadaError, match="no column 'task_3'"):
        readers.hasoc_hindi("d", label_column="task_3")
