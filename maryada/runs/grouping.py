"""Keys that group runs: repeats of one system, competitors on one validation split, or members of one ensemble."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from maryada.runs.record import RunRecord

# With the corpus's files, these settings decide which rows and labels are left for training and for the test.
_TEST_SPLIT_KEYS = ("data.split", "data.split_seed", "data.test_share", "data.test_on", "data.labels")
_VALIDATION_KEYS = ("data.val_share", "data.folds", "data.select_on")
_SHOT_KEYS = ("k", "shot_seed")


def group_by[T, K: Hashable](items: Iterable[T], get_key: Callable[[T], K]) -> dict[K, list[T]]:
    """Group `items`, keeping their order."""
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return dict(groups)


def get_system_key(record: RunRecord) -> str:
    """Return a key shared by runs that differ only by seed, draw of shots or fold."""
    return record["system"]


def get_cross_validation_key(record: RunRecord) -> Hashable:
    """Return a key shared by the folds of one cross-validation. Any other run has a unique key."""
    columns = record["columns"]
    return record["hash"] if columns["fold"] is None else (get_system_key(record), columns["seed"])


def get_validation_key(record: RunRecord) -> Hashable:
    """Return a key shared by runs whose selection scores are comparable."""
    return record["data"]["checksum"], *get_validation_settings(record).items()


def get_validation_settings(record: RunRecord) -> dict[str, Any]:
    """Return the settings that decide on which rows a run is selected."""
    return _select_settings(record, (*_TEST_SPLIT_KEYS, *_VALIDATION_KEYS))


def get_task_key(record: RunRecord) -> Hashable:
    """Return a key shared by runs with the same available labels and the same test rows."""
    return record["data"]["checksum"], *get_task_settings(record).items()


def get_task_settings(record: RunRecord) -> dict[str, Any]:
    """Return the settings that decide a run's labelled rows and test rows. `data.test_on` tests on `data.val_share`."""
    tests_on_validation = "data.test_on" in record["settings"]
    return _select_settings(record, (*_TEST_SPLIT_KEYS, *["data.val_share"] * tests_on_validation, *_SHOT_KEYS))


def _select_settings(record: RunRecord, keys: Iterable[str]) -> dict[str, Any]:
    settings = {key: record["settings"][key] for key in keys if key in record["settings"]}
    # The default, which older runs do not record.
    return {key: value for key, value in settings.items() if (key, value) != ("data.select_on", "unseen")}
