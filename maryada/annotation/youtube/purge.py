"""Erasing collected text once it is older than YouTube's policy allows. Ids and labels stay."""

import glob
import shutil
from collections.abc import Sequence
from pathlib import Path

from maryada.annotation.youtube.collector import SHEET_NAMES
from maryada.annotation.youtube.sheet import Sheet
from maryada.annotation.youtube.store import DATABASE, LOCK, make_timestamp, open_store
from maryada.errors import MaryadaError, describe_error
from maryada.files import PARTIAL_SUFFIX
from maryada.terminal import log, print_table

_EXTERNAL_COPIES_NOTICE = (
    "Purging cannot reach copies elsewhere: labellers' sheets and `maryada agreement`'s files (name them with --also), "
    "text pasted into other columns, backups, and the predictions, augmented rows and models of runs trained on them."
)


def purge_collection(directory: Path, days: int, extra_tables: Sequence[Path] = ()) -> None:
    """Purge the database, the sheet and `extra_tables`. A failure in one table does not stop the others."""
    cutoff, failed_paths = make_timestamp(days), []
    with open_store(directory, create=False) as store:
        counts = [(directory / DATABASE, store.purge(cutoff))]
        sheets = [directory / name for name in SHEET_NAMES.values()]
        for path in [*sheets, *extra_tables]:
            _remove_temporary_files(path.resolve())
        tables = {path.resolve(): path for path in [*filter(Path.exists, sheets), *extra_tables]}
        fetch_times = store.get_fetch_times()
        for path in tables.values():
            try:
                counts.append((path, _purge_table(path, fetch_times, cutoff)))
            except (MaryadaError, OSError) as error:
                log.warning(describe_error(error))
                failed_paths.append(str(path))
    print_table(["file", "texts erased"], counts)
    handled_paths = {*tables, (directory / DATABASE).resolve(), (directory / LOCK).resolve()}
    if other_names := sorted(path.name for path in directory.iterdir() if path.resolve() not in handled_paths):
        log.warning("Not purged, since the collector did not write them: %s, in %s.", ", ".join(other_names), directory)
    log.info(_EXTERNAL_COPIES_NOTICE)
    if failed_paths:
        raise MaryadaError(f"Old text may remain in {', '.join(failed_paths)}. Fix the errors above, and purge again.")


def _remove_temporary_files(table: Path) -> None:
    """Delete the temporary files that a killed process left beside `table`."""
    for temporary_path in table.parent.glob(f".{glob.escape(table.name)}.*{PARTIAL_SUFFIX}"):
        if temporary_path.is_dir():
            shutil.rmtree(temporary_path)
        else:
            temporary_path.unlink()


def _purge_table(path: Path, fetch_times: dict[str, str], cutoff: str) -> int:
    sheet = Sheet.read(path)
    purged_count, undated_count = sheet.purge(fetch_times, cutoff)
    if purged_count:
        sheet.write()
    if undated_count:
        log.warning("%s: %d text(s) were kept: they have neither a collected id nor a fetch time.", path, undated_count)
    return purged_count
