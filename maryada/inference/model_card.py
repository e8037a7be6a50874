"""Render an export's model card, its README.md."""

from collections.abc import Iterable, Iterator, Mapping

from maryada.inference.predictors.protocol import ExportResult
from maryada.runs.record import DataRecord
from maryada.runs.run_directory import Run
from maryada.text.markdown import escape_markdown

_STOCK_METADATA = "---\nlibrary_name: transformers\npipeline_tag: text-classification\n---\n"
_STOCK_USAGE = """\
```python
from transformers import pipeline

classify = pipeline("text-classification", model="PATH_TO_THIS_DIRECTORY", truncation=True)
classify(texts)
```

`transformers` does not normalise, so do these to each text first, in this order:
"""
_MARYADA_USAGE = """\
This model has no stock equivalent in `transformers`. Load it with Maryada:

```python
from maryada import Classifier

Classifier.load("PATH_TO_THIS_DIRECTORY").predict(texts)
```

It does these to each text by itself:
"""
_PRIVACY_NOTE = "No training row or hash of one. Training was not differentially private, so weights can still leak."
_LIMITS = """\
- It has learnt one corpus's idea of abuse, from its platforms, topics and years. Expect lower scores elsewhere.
- It sees one comment and no context. It may flag a mere mention of a group, or miss abuse that is implied, spelt to
  evade, or in another script.
- It is for research. Do not let it decide anything about a person without review.
- The terms of the data and of the base encoder may limit how these weights are used and shared.
"""


def render_card(run: Run, export: ExportResult, metrics: Mapping[str, float]) -> str:
    """Return the card's Markdown. `metrics` are those of the exported model, which can differ from the run's."""
    record = run.record
    columns, version = record["columns"], record["versions"]["maryada"]
    model = f"{columns['encoder']} encoder, {columns['adapter']} adapter" if columns["encoder"] else columns["model"]
    model = escape_markdown(model + export.description_suffix)
    labels = escape_markdown(", ".join(export.manifest.classes.names))
    blocks = [_STOCK_METADATA] if export.is_stock else []
    blocks += [
        f"# Abusive-text classifier for {escape_markdown(columns['data'])}\n",
        f"Model: {model}. Labels: {labels}. Made with Maryada {version}.\n",
        "## Use\n",
        *_render_usage(export),
        "## What is stored\n",
        _render_list([*dict.fromkeys(export.contents), _PRIVACY_NOTE]),
        "## Data\n",
        _render_list(map(_describe_corpus, [record["data"], *record["sources"]])),
        "## Scores\n",
    ]
    if metrics and export.removed_term_count:
        blocks.append("These were measured on this export, after its rare terms were removed.\n")
    blocks += [_render_scores(metrics), *(f"**{escape_markdown(warning)}**\n" for warning in record["warnings"])]
    return "\n".join([*blocks, "## Limits\n", _LIMITS])


def _render_usage(export: ExportResult) -> Iterator[str]:
    manifest, names = export.manifest, export.manifest.classes.names
    yield _STOCK_USAGE if export.is_stock else _MARYADA_USAGE
    yield "".join(f"{number}. {step}\n" for number, step in enumerate(manifest.normaliser.describe_steps(), 1))
    if (threshold := manifest.decision.threshold) is not None:
        rule = f"A text is {escape_markdown(names[1])} when that label's probability is at least {threshold:.6f}."
        if export.is_stock:
            rule += " The pipeline's own label ignores this: read the score, with `top_k=None`."
        yield f"{rule}\n"
    if manifest.harmless_index is not None:
        prefix = "Treat a text" if export.is_stock else "A text counts"
        label = escape_markdown(names[manifest.harmless_index])
        yield f"{prefix} as {label} if it holds nothing but handles and links.\n"
    yield from (f"{note}\n" for note in dict.fromkeys(export.usage_notes))


def _render_list(items: Iterable[str]) -> str:
    return "".join(f"- {item}\n" for item in items)


def _describe_corpus(data: DataRecord) -> str:
    credit = data["credit"] or f"The author's own files ({', '.join(data['files'])})"
    rows = f"{data['rows']['train']:,} training rows"
    return escape_markdown(f"{credit}: {rows}. Terms: {data['terms'] or 'not stated'}.")


def _render_scores(metrics: Mapping[str, float]) -> str:
    lines = []
    for split, title in (("val", "Validation, which may have chosen settings"), ("test", "Test")):
        for suffix, subset in (("", ""), ("_unseen", ", rows unseen in training")):
            row_count = metrics.get(f"{split}/rows{suffix}")
            if row_count and (not suffix or row_count < metrics[f"{split}/rows"]):
                scores = (metrics.get(f"{split}/{name}{suffix}") for name in ("macro_f1", "weighted_f1", "accuracy"))
                values = ("none: a class is missing" if score is None else f"{score:.4f}" for score in scores)
                lines.append(f"| {title}{subset} | {row_count:,} | {' | '.join(values)} |\n")
    if not lines:
        return "It was not scored on any labelled rows.\n"
    return "| Split | Rows | Macro-F1 | Weighted F1 | Accuracy |\n|---|---|---|---|---|\n" + "".join(lines)
