"""Auditing the corpus and the tokenizer of a config, and printing the result."""

import json
from collections.abc import Sequence
from typing import Any

from maryada.config.compose import Composer
from maryada.config.request import Request, compose_request
from maryada.config.schema import Config
from maryada.corpus.audit import OVERLAP_KINDS, audit_corpus, audit_tokens
from maryada.corpus.rows import Corpus
from maryada.errors import MaryadaError
from maryada.models.subwords import get_unknown_id, load_subwords
from maryada.runs.run_directory import Run
from maryada.runs.text_hashes import SeenTexts
from maryada.stages.corpus_loader import load_corpus
from maryada.terminal import print_table


def audit_config(composer: Composer, overrides: Sequence[str]) -> dict[str, Any]:
    request = compose_request(composer, overrides)
    config, source = request.config, request.source
    corpus = load_corpus(config, composer)[1]
    source_corpus = load_corpus(source.config, composer)[1] if isinstance(source, Request) else None
    report = {
        "data": config.data.name,
        **audit_corpus(corpus, source_corpus),
        "tokens": _audit_tokenizer(corpus, config),
    }
    if isinstance(source, Run):  # a run keeps only hashes of its texts, so templated copies cannot be found
        seen = SeenTexts.read(source.model)
        for split, row_count in report["rows"].items():
            texts = [row.text for row in corpus.rows(split)]
            exact_count, loose_count = (
                int(seen.compute_seen_mask(texts, exact=is_exact).sum()) for is_exact in (True, False)
            )
            report["overlap"][f"{split} in source"] = {
                "rows": row_count,
                "exact": exact_count,
                "loose": loose_count,
                "templated": None,
            }
    return report


def _audit_tokenizer(corpus: Corpus, config: Config) -> dict[str, Any]:
    """Return token statistics per split. A tokenizer that fails to load is reported under 'error'."""
    encoder, max_length = config.encoder, config.data.max_length
    result: dict[str, Any] = {"encoder": encoder.name, "max_length": max_length, "splits": {}}
    try:
        tokenizer = load_subwords(encoder.name, encoder.revision)
    except MaryadaError as error:
        return result | {"error": str(error)}

    def encode(texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]

    for split in ("train", "val", "test"):
        if rows := corpus.rows(split):
            result["splits"][split] = audit_tokens(rows, encode, get_unknown_id(tokenizer), max_length)
    return result


def print_audit(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report, indent=2))
        return
    _print_classes(report)
    if report["dropped"]:
        print_table(["from", "reason", "rows"], (entry.values() for entry in report["dropped"]), "Dropped")
    _print_duplicates(report)
    _print_conflicts(report["conflicts"])
    _print_scripts(report["scripts"], report["rows"])
    _print_tokens(report["tokens"])


def _print_classes(report: dict[str, Any]) -> None:
    row_counts, label_counts = report["rows"], report["labels"]
    names = report["classes"] + ["no label"] * any("no label" in counts for counts in label_counts.values())
    rows = [[name, *_format_split_fractions(name, label_counts, row_counts)] for name in names]
    totals = ["all", *(f"{row_count:,}" for row_count in row_counts.values())]
    print_table(["class", *row_counts], [*rows, totals], f"Rows of {report['data']}")


def _print_duplicates(report: dict[str, Any]) -> None:
    """Print the duplicates within each split, and the overlap between splits."""
    kinds = ["exact", "ignoring handles, links and punctuation"]
    duplicate_rows = (
        [split, *(_format_fraction(count, report["rows"][split]) for count in counts.values())]
        for split, counts in report["duplicates"].items()
    )
    print_table(["split", *kinds], duplicate_rows, "Repeats of an earlier row")
    if report["overlap"]:
        overlap_rows = (
            [name, *(_format_fraction(counts[kind], counts["rows"]) for kind in OVERLAP_KINDS)]
            for name, counts in report["overlap"].items()
        )
        print_table(["rows of", *kinds, "also templated"], overlap_rows, "Overlap")


def _print_conflicts(conflicts: dict[str, Any]) -> None:
    title = f"Conflicting labels: {conflicts['texts']:,} texts, in {conflicts['rows']:,} rows"
    rows = [
        [
            example["ids"][0],
            ", ".join(f"{count} {label}" for label, count in example["labels"].items()),
            example["text"][:60],
        ]
        for example in conflicts["examples"]
    ]
    print_table(["first id", "labels", "text"] if rows else [], rows, title)


def _print_scripts(script_counts: dict[str, dict[str, int]], row_counts: dict[str, int]) -> None:
    names = dict.fromkeys(name for counts in script_counts.values() for name in counts)
    rows = ([name, *_format_split_fractions(name, script_counts, row_counts)] for name in names)
    print_table(["script", *row_counts], rows, "Scripts")


def _print_tokens(tokens: dict[str, Any]) -> None:
    title = f"Tokens of {tokens['encoder']}"
    if "error" in tokens:
        print_table(["not counted"], [[tokens["error"]]], title)
        return
    header = [
        "split",
        "mean",
        "median",
        "95%",
        "longest",
        f"cut off at {tokens['max_length']}",
        "unknown",
        "texts with one",
    ]
    rows = (
        [split, f"{statistics['mean']:.1f}", statistics["median"], statistics["p95"], statistics["max"]]
        + [f"{statistics[key]:.2%}" for key in ("cut_off", "unknown_rate", "texts_with_unknown")]
        for split, statistics in tokens["splits"].items()
    )
    print_table(header, rows, title)


def _format_split_fractions(
    name: str, counts: dict[str, dict[str, int]], row_counts: dict[str, int]
) -> list[str | None]:
    """Format `counts[split][name]` as a fraction of each split's rows."""
    return [_format_fraction(counts[split].get(name, 0), row_count) for split, row_count in row_counts.items()]


def _format_fraction(count: int | None, total_count: int) -> str | None:
    return None if count is None else f"{count:,} ({count / total_count:.1%})"
