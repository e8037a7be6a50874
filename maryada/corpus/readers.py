"""One reader per corpus. Each returns its files' rows as a `Corpus`, which is the input of `prepare_corpus`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from maryada.corpus.catalogue import CATALOGUE, CatalogueEntry
from maryada.corpus.labels import Classes, infer_classes
from maryada.corpus.rows import SPLITS, Corpus, LabelledFile, read_labelled_file
from maryada.corpus.splits import split_holdout
from maryada.errors import MaryadaError
from maryada.tables.columns import LABEL_NAMES
from maryada.tables.layout import ColumnSpec
from maryada.tables.reader import EmptyTableError
from maryada.text.label_spelling import fold_name

Column = str | int | None  # a name, or a number from 1
Labels = str | float | Sequence[str | float] | None

SAMPLES = Path(__file__).parent / "samples"

_HASOC = Classes(("NOT", "HOF"), binary=True)
_TARGETING_WOMEN = Classes(("Non-Abusive", "Abusive"), binary=True)
_TAMIL_CATEGORIES = (
    *("None-of-the-above", "Misandry", "Counter-speech", "Xenophobia"),
    *("Misogyny", "Hope-Speech", "Homophobia", "Transphobic"),
)
_OFFENSIVE_CLASSES = (
    "Offensive_Targeted_Insult_Individual",
    "Offensive_Targeted_Insult_Group",
    "Offensive_Untargetede",
)


def hasoc_hindi(data_dir: str | Path = "data", split: str = "official", label_column: Column = None) -> Corpus:
    """Read the years on disk. `split="paper"` also trains on the 2019 test file, deduplicates, and tests on 2020's."""
    if split == "official":
        return _read_official_splits("hasoc_hindi", _HASOC, data_dir, label_column)
    entry = CATALOGUE["hasoc_hindi"]
    (train_2019, *later_train_files), (test_2019, test_2020, _) = entry.files["train"], entry.files["test"]
    entry = replace(entry, files={"train": [train_2019, test_2019, *later_train_files], "test": [test_2020]})
    paths_by_split = entry.find_files(data_dir)
    if len(paths_by_split["train"]) < len(entry.files["train"]):
        raise MaryadaError(
            f"data.split=paper needs all three years of hasoc_hindi. {entry.format_instructions(data_dir)}"
        )
    corpus = _read_splits(entry, paths_by_split, _HASOC, label_column)
    corpus.hold_out = ()
    corpus.drop_duplicates(lambda row: row.text)
    return corpus


def hasoc_marathi(
    data_dir: str | Path = "data", split: str = "official", split_seed: int = 0, label_column: Column = None
) -> Corpus:
    """Read MOLD. `split="paper"` tests on 20% of the training file instead of the official test file."""
    corpus = _read_official_splits("hasoc_marathi", _HASOC, data_dir, label_column)
    if split == "paper":
        corpus.train, corpus.test = split_holdout(corpus.train, 0.2, split_seed, group_copies=False)
        corpus.hold_out = ()
    return corpus


def tamil_abusive(
    data_dir: str | Path = "data", split: str = "official", split_seed: int = 0, label_column: Column = None
) -> Corpus:
    """Read the 2026 task. `split="paper"` validates on 10% of the rows, whose duplicates can remain in training."""
    corpus = _read_official_splits("tamil_abusive", _TARGETING_WOMEN, data_dir, label_column)
    if split == "paper":
        corpus.train, corpus.val = split_holdout(corpus.train, 0.1, split_seed, group_copies=False)
    return corpus


def tamil_categories(data_dir: str | Path = "data", label_column: Column = None) -> Corpus:
    """Read the native-script and romanised files of the 2022 task. The paper uses the official splits."""
    return _read_official_splits(
        "tamil_categories", Classes(_TAMIL_CATEGORIES, aliases={"Not-Tamil": None}), data_dir, label_column
    )


def malayalam_youtube(data_dir: str | Path = "data", labels: str = "binary", label_column: Column = None) -> Corpus:
    """Read DravidianCodeMix. `labels="binary"` merges the three offensive classes, and merges the other two."""
    if labels == "five":
        return _read_official_splits(
            "malayalam_youtube",
            Classes(("Not_offensive", "not-malayalam", *_OFFENSIVE_CLASSES)),
            data_dir,
            label_column,
        )
    if labels != "binary":
        raise MaryadaError(f"data.labels must be binary or five; got {labels!r}.")
    aliases = {"not-malayalam": "Not_offensive", **dict.fromkeys(_OFFENSIVE_CLASSES, "Offensive")}
    return _read_official_splits(
        "malayalam_youtube", Classes(("Not_offensive", "Offensive"), True, aliases), data_dir, label_column
    )


def malayalam_abusive(data_dir: str | Path = "data", label_column: Column = None) -> Corpus:
    """Read the 2025 task."""
    return _read_official_splits("malayalam_abusive", _TARGETING_WOMEN, data_dir, label_column)


def sample(language: str, label_column: Column = None) -> Corpus:
    """Read a bundled sample corpus. It is model-written and model-labelled, and only for demonstration."""
    train, test = (SAMPLES / f"sample_{language}_{split}.csv" for split in ("train", "test"))
    corpus = custom(train, test=test, label_column=label_column)
    return replace(corpus, credit=f"Maryada's model-written, model-labelled {language.title()} sample", terms="MIT")


def custom(
    train: str | Path | None,
    val: str | Path | None = None,
    test: str | Path | None = None,
    text_column: Column = None,
    label_column: Column = None,
    positive: Labels = None,
) -> Corpus:
    """Read the user's files. A split that is None is held out from `train`, and one that is 'none' is skipped."""
    if train is None:
        raise MaryadaError("Choose a corpus with data=NAME (see `maryada data list`), or a file with data.train=FILE.")
    column_spec = ColumnSpec(text_column, label_column)
    train_file = read_labelled_file(Path(str(train)).expanduser(), column_spec)
    path_by_split = {"val": val, "test": test}
    corpus = Corpus(
        _infer_file_classes([train_file], positive),
        hold_out=tuple(split for split in path_by_split if path_by_split[split] is None),
    )
    corpus.add("train", train_file)
    for split, path in path_by_split.items():
        if path is not None and str(path).lower() != "none":
            # A blind test file has no label column, even if `label_column` names one.
            split_spec = replace(column_spec, labels=corpus.classes.spellings, label_optional=split == "test")
            try:
                corpus.add(split, read_labelled_file(Path(str(path)).expanduser(), split_spec))
            except EmptyTableError as error:
                raise MaryadaError(f"{error} The {split} split would be empty.") from None
            if not corpus.rows(split):
                raise MaryadaError(f"{path} has no row with a text and a label, so the {split} split would be empty.")
    return corpus


def _infer_file_classes(files: Sequence[LabelledFile], positive: Labels = None) -> Classes:
    """Infer the classes of training files. A class with one row is refused as a typo."""
    for file in files:
        file.require_labels()
    positive_labels = [] if positive is None else [positive] if isinstance(positive, str | int | float) else positive
    counts = Counter(row.label for file in files for row in file.rows if row.label and row.text.strip())
    try:
        if not counts:
            raise MaryadaError("no labelled row has a text.")
        if len(counts) > max(20, sum(len(file.rows) for file in files) / 2):
            raise MaryadaError(f"its label column has {len(counts):,} distinct values. Set data.label_column.")
        classes = infer_classes([label for label, _ in counts.most_common()], [str(label) for label in positive_labels])
    except MaryadaError as error:
        raise MaryadaError(f"{files[0].path}: {error}") from None
    class_counts = Counter(map(classes.read, counts.elements()))
    rare_labels = {label for label in counts if class_counts[classes.read(label)] == 1}
    for file in files:
        for row_number, row in zip(file.row_numbers, file.rows, strict=True):
            if row.label and row.label in rare_labels:
                raise MaryadaError(
                    f"{file.path}, row {row_number}: no other row has the label {row.label[:60]!r}. Is it a typo?"
                )
    return classes


def _read_official_splits(name: str, classes: Classes, data_dir: str | Path, label_column: Column) -> Corpus:
    return _read_splits(CATALOGUE[name], CATALOGUE[name].require_files(data_dir), classes, label_column)


def _read_splits(
    entry: CatalogueEntry, paths: Mapping[str, Sequence[Path]], classes: Classes, label_column: Column
) -> Corpus:
    """Read a corpus's files. If `label_column` is not the usual one, its values replace `classes`."""
    files = {
        split: [
            read_labelled_file(path, ColumnSpec(None, label_column, classes.spellings, label_optional=split == "test"))
            for path in paths[split]
        ]
        for split in SPLITS
    }
    first_file = files["train"][0]
    if label_column is not None and fold_name(first_file.columns[first_file.label_index or 0]) not in LABEL_NAMES:
        classes = _infer_file_classes(files["train"])
    corpus = Corpus(classes, credit=entry.credit, terms=entry.terms)
    for split in SPLITS:
        for file in files[split]:
            corpus.add(split, file)
    return corpus
