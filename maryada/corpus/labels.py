"""A task's classes, matched by meaning: `HOF`, `offensive` and `Abusive` map to the same class."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from maryada.errors import MaryadaError
from maryada.text.label_spelling import (
    ABUSIVE_SPELLINGS,
    NOT_ABUSIVE_SPELLINGS,
    fold_name,
    format_labels,
    is_abusive,
    split_labels,
)

MAX_CLASSES = 200


@dataclass(frozen=True)
class Classes:
    """A task's classes, in the order of a model's outputs. Equivalent tasks have the same order.

    Args:
        names: The class names. A binary task's must be ordered (not abusive, abusive). Any other task's are sorted.
        binary: Whether the task is abusive versus not abusive.
        aliases: Maps additional label spellings to a class name, or to None to drop the rows with that label.
    """

    names: tuple[str, ...]
    binary: bool = False
    aliases: Mapping[str, str | None] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names if self.binary else sorted(self.names, key=fold_name)))

    @property
    def positive(self) -> str | None:
        return self.names[1] if self.binary else None

    @property
    def spellings(self) -> list[str]:
        return [*self.names, *self.aliases]

    def same_task(self, other_classes: "Classes") -> bool:
        """Return whether the classes correspond. Numeric names never do: one corpus's 0 can be another's 1."""
        if self.binary or other_classes.binary:
            return self.binary == other_classes.binary
        names = list(map(fold_name, self.names))
        return names == list(map(fold_name, other_classes.names)) and not all(
            name.lstrip("-").isdecimal() for name in names
        )

    def read(self, label: str) -> str | None:
        """Return the class name for `label`, or None if the task drops its rows. Raise if it is unknown.

        In a binary task, a cell with several labels is abusive if any of them is.
        """
        if fold_name(label) in self._class_by_spelling:
            return self._class_by_spelling[fold_name(label)]
        if self.binary:
            names = {self._class_by_spelling.get(fold_name(part), "") for part in split_labels(label)}
            if self.positive in names:
                return self.positive
            if "" not in names:
                return self.names[0] if self.names[0] in names else None
        raise MaryadaError(f"unknown label {label[:60]!r}. The labels are: {format_labels(self.names)}.")

    @cached_property
    def _class_by_spelling(self) -> dict[str, str | None]:
        """Folded spelling to class. An alias overrides a class name, which overrides a word's usual meaning."""
        default_spellings = (
            zip((NOT_ABUSIVE_SPELLINGS, ABUSIVE_SPELLINGS), self.names, strict=True) if self.binary else ()
        )
        return {
            **{word: name for words, name in default_spellings for word in words},
            **{fold_name(name): name for name in self.names},
            **{fold_name(spelling): name for spelling, name in self.aliases.items()},
        }


def infer_classes(labels: Sequence[str], positive: Sequence[str] = ()) -> Classes:
    """Infer the classes from a file's `labels`. `positive` names the abusive labels, and makes the task binary.

    A file with multi-label cells is always a binary task.
    """
    positive_keys = set(map(fold_name, positive))
    multi_label_cell = _find_multi_label_cell(labels, positive_keys)
    spelling_by_key: dict[str, str] = {}
    for cell in labels:
        for label in split_labels(cell) if multi_label_cell and fold_name(cell) not in positive_keys else [cell]:
            spelling_by_key.setdefault(fold_name(label), label.strip())
    names = list(spelling_by_key.values())
    if len(names) < 2:
        raise MaryadaError(f"every row has the label {names[0]!r}, and training needs two classes or more.")
    for label in positive:
        if fold_name(label) not in spelling_by_key:
            raise MaryadaError(f"data.positive={label} is not among the labels: {format_labels(names)}.")
    if not positive:
        if set(map(is_abusive, names)) == {True, False} and (len(names) == 2 or multi_label_cell):
            positive_keys = {fold_name(name) for name in names if is_abusive(name)}
        elif multi_label_cell:
            raise MaryadaError(
                f"a cell holds several labels ({multi_label_cell[:60]!r}), so the task is abusive or not. "
                f"Set data.positive=[...] to the abusive ones among: {format_labels(names)}."
            )
        elif len(names) > MAX_CLASSES:
            raise MaryadaError(
                f"the label column has {len(names):,} classes, and the limit is {MAX_CLASSES}. "
                "Check data.label_column, or set data.positive."
            )
        else:
            return Classes(tuple(names))
    positive_names = [name for name in names if fold_name(name) in positive_keys]
    negative_names = [name for name in names if fold_name(name) not in positive_keys]
    if not negative_names:
        raise MaryadaError(f"data.positive={format_labels(positive)} names every label, so no negative class remains.")
    class_names = (
        negative_names[0] if len(negative_names) == 1 else "not_abusive",
        positive_names[0] if len(positive_names) == 1 else "abusive",
    )
    if fold_name(class_names[0]) == fold_name(class_names[1]):
        raise MaryadaError(f"data.positive={format_labels(positive)} contradicts the label {class_names[0]!r}.")
    class_by_label = {name: class_names[fold_name(name) in positive_keys] for name in names}
    return Classes(
        class_names, binary=True, aliases={label: name for label, name in class_by_label.items() if label != name}
    )


def apply_positive(classes: Classes, labels: Iterable[str], positive: Sequence[str], file_name: str) -> Classes:
    """Return `classes` with aliases that map a file's `labels` to abusive if they hold a label in `positive`."""
    if not positive:
        return classes
    if not classes.binary:
        raise MaryadaError(f"--positive requires a binary model; got the classes {format_labels(classes.names)}.")
    keys_by_cell = {cell: {fold_name(cell), *map(fold_name, split_labels(cell))} for cell in set(labels)}
    known_keys, positive_keys = set().union(*keys_by_cell.values()), set(map(fold_name, positive))
    for label in positive:
        if fold_name(label) not in known_keys:
            raise MaryadaError(f"--positive {label} is not a label in {file_name}.")
    aliases = {cell: classes.names[bool(keys & positive_keys)] for cell, keys in keys_by_cell.items()}
    return replace(classes, aliases=aliases)


def _find_multi_label_cell(cells: Sequence[str], positive_keys: set[str]) -> str | None:
    """Return a cell that lists several labels. A class name that only contains a comma is not one."""
    label_keys = positive_keys | set(map(fold_name, cells))
    for cell in cells:
        parts = split_labels(cell)
        if len(parts) > 1 and (
            any(fold_name(part) in label_keys for part in parts) or all(is_abusive(part) is not None for part in parts)
        ):
            return cell
    return None
