"""Reporting inter-annotator agreement, disagreements and majority labels."""

import json
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from maryada.annotation.annotators import Item, Labelling
from maryada.annotation.kappa import (
    Agreement,
    compute_cohen_kappa,
    compute_fleiss_kappa,
    compute_krippendorff_alpha,
    count_labels,
)
from maryada.errors import MaryadaError
from maryada.tables.reader import log_skipped
from maryada.tables.writer import write_table
from maryada.terminal import log, print_table

_MAX_PRINTED_ROWS = 10


def find_majority_label(item: Item) -> str | None:
    """Return the label with the most votes, or None if there is a tie or no vote."""
    top_votes = count_labels(item.labels).most_common(2)
    return top_votes[0][0] if len(top_votes) == 1 or (top_votes and top_votes[0][1] > top_votes[1][1]) else None


@dataclass(frozen=True)
class MajorityVote:
    """Selects the items for training: those with at least `min_labels` labels, a majority label and a text."""

    labelling: Labelling
    min_labels: int = 1

    def get_exclusion_reason(self, item: Item) -> str | None:
        """Return the reason why `item` is excluded from the majority-label file, or None."""
        label_count = count_labels(item.labels).total()
        if label_count < self.min_labels:
            return "too few labels" if label_count else "no label"
        if find_majority_label(item) is None:
            return "tie"
        return None if item.text.strip() else "no text"

    def list_usable_items(self) -> list[Item]:
        return [item for item in self.labelling.items if not self.get_exclusion_reason(item)]

    def list_disputed_items(self) -> list[Item]:
        return [item for item in self.labelling.items if len(count_labels(item.labels)) > 1]

    def compute_summary(self) -> dict[str, Any]:
        """Compute Krippendorff's alpha, Cohen's kappa for each pair, and Fleiss' kappa for more than two labellers."""
        names, items = self.labelling.labellers, self.labelling.items
        pairs = _compute_pair_kappas(self.labelling)
        overall = pairs[0, 1] if len(names) == 2 else compute_fleiss_kappa(item.labels for item in items)
        if not overall.rows:
            raise MaryadaError(f"No row has labels from two of {', '.join(names)}, so there is nothing to compare.")
        alpha = compute_krippendorff_alpha(item.labels for item in items)
        return {
            "labellers": names,
            "statistic": "Cohen" if len(names) == 2 else "Fleiss",
            **_serialise_agreement(overall),
            "krippendorff": {
                "rows": alpha.rows,
                "observed": alpha.observed,
                "expected": alpha.expected,
                "alpha": alpha.kappa,
            },
            "pairs": [
                {"labellers": [names[index] for index in pair], **_serialise_agreement(agreement)}
                for pair, agreement in pairs.items()
            ],
            "rows_read": len(items),
            "disagreements": len(self.list_disputed_items()),
            "majority": dict(sorted(count_labels(map(find_majority_label, self.list_usable_items())).items())),
            "left_out": dict(sorted(Counter(filter(None, map(self.get_exclusion_reason, items))).items())),
        }

    def write_majority(self, path: Path) -> None:
        rows = [
            [
                item.id,
                item.text,
                find_majority_label(item),
                max(count_labels(item.labels).values()),
                count_labels(item.labels).total(),
            ]
            for item in self.list_usable_items()
        ]
        if not rows:
            raise MaryadaError(f"No row has both a text and a majority label, so {path} was not written.")
        write_table(path, ["id", "comment", "label", "votes", "out_of"], rows)
        log.info("Wrote %s rows to %s.", f"{len(rows):,}", path)

    def write_disagreements(self, path: Path) -> None:
        fixed_columns = ["row", "id", "comment", "majority"]
        names = [f"{name}_input" if name in fixed_columns else name for name in self.labelling.labellers]
        rows = [
            [item.row_number, item.id, item.text, find_majority_label(item), *item.labels]
            for item in self.list_disputed_items()
        ]
        write_table(path, [*fixed_columns, *names], rows)
        log.info("Wrote %s disagreements to %s.", f"{len(rows):,}", path)


def report_agreement(
    majority_vote: MajorityVote, output: Path | None, disagreements: Path | None, as_json: bool
) -> None:
    summary = majority_vote.compute_summary()
    log_skipped(majority_vote.labelling.skipped)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        _print_summary(majority_vote, summary)
    if summary["kappa"] is None:
        log.warning("Kappa is undefined, since only one label was used.")
    if disagreements:
        majority_vote.write_disagreements(disagreements)
    if output:
        majority_vote.write_majority(output)


def _compute_pair_kappas(labelling: Labelling) -> dict[tuple[int, int], Agreement]:
    """Cohen's kappa by pair of labeller indices, in time linear in the labels that the pairs share."""
    labels_by_pair: defaultdict[tuple[int, int], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for item in labelling.items:
        votes = [(index, label) for index, label in enumerate(item.labels) if label is not None]
        for (first, first_label), (second, second_label) in combinations(votes, 2):
            labels_by_pair[first, second][0].append(first_label)
            labels_by_pair[first, second][1].append(second_label)
    return {
        pair: compute_cohen_kappa(*labels_by_pair[pair]) for pair in combinations(range(len(labelling.labellers)), 2)
    }


def _serialise_agreement(agreement: Agreement) -> dict[str, float | None]:
    return {**asdict(agreement), "kappa": agreement.kappa}


def _print_summary(majority_vote: MajorityVote, summary: dict[str, Any]) -> None:
    keys = ["rows", "observed", "expected", "kappa"]
    results = [summary] * (summary["statistic"] == "Fleiss") + [pair for pair in summary["pairs"] if pair["rows"]]
    rows = [
        [result.get("statistic", "Cohen"), ", ".join(result["labellers"]), *map(result.get, keys)] for result in results
    ]
    rows.append(["Krippendorff's alpha", "all", *summary["krippendorff"].values()])
    print_table(["statistic", "labellers", *keys[:-1], "value"], rows)
    outcomes = [
        *((f"majority: {label}", count) for label, count in summary["majority"].items()),
        *((f"left out: {reason}", count) for reason, count in summary["left_out"].items()),
    ]
    print_table(["outcome", "rows"], outcomes, f"Rows: {summary['rows_read']:,}")
    if disputed_items := majority_vote.list_disputed_items():
        truncation_note = f" (the first {_MAX_PRINTED_ROWS}; --disagreements FILE writes all)" * (
            len(disputed_items) > _MAX_PRINTED_ROWS
        )
        example_rows = [[item.row_number, *item.labels, item.text] for item in disputed_items[:_MAX_PRINTED_ROWS]]
        print_table(
            ["row", *summary["labellers"], "comment"],
            example_rows,
            f"Disagreements: {len(disputed_items):,}{truncation_note}",
        )
