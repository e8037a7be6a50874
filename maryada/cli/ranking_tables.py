"""The tables and commands that `maryada runs --best` prints."""

import statistics
from collections.abc import Sequence

from maryada.config.settings import find_varying_keys
from maryada.runs.metrics import UNSEEN, get_selection_suffix
from maryada.runs.run_directory import Run
from maryada.sweeps.ranking import RunGroup, build_train_command, rank_runs
from maryada.terminal import escape_controls, format_count, print_table


def print_ranking(runs: Sequence[Run]) -> None:
    """For each validation split, print the ranked settings and the commands that train the best one."""
    for title, groups in rank_runs(runs).items():
        _print_scores(groups, title)
        command, final_command = (build_train_command(groups[0], final=final) for final in (False, True))
        print(f"\nTo train the best:\n  {escape_controls(command)}")
        print(f"To train it on the validation rows too:\n  {escape_controls(final_command)}")


def _print_scores(groups: Sequence[RunGroup], title: str) -> None:
    keys = find_varying_keys([group.display_settings for group in groups])
    rows = (
        [
            group.mean,
            statistics.stdev(group.scores) if len(group.scores) > 1 else None,
            f"{len(group.scores)}" + f" ({group.missing_fold_count} folds missing)" * bool(group.missing_fold_count),
            *map(group.display_settings.get, keys),
        ]
        for group in groups
    )
    candidates = [candidate for group in groups for candidate in group.candidates]
    missing_classes = sorted({name for candidate in candidates for name in candidate.missing_classes})
    subset = "unseen val" if get_selection_suffix(candidates[0].record["settings"]) == UNSEEN else "val"
    print_table([f"{subset} {'present-class F1' if missing_classes else 'macro-F1'}", "sd", "runs", *keys], rows, title)
    if missing_classes:
        affected_count = sum(bool(candidate.missing_classes) for candidate in candidates)
        note = f"The {subset} rows of {format_count(affected_count, 'run')} lack class {', '.join(missing_classes)}"
        print(escape_controls(f"{note}. Each score is the mean F1 of the classes that are present."))
