"""The one-line summary of a split's scores."""

from collections.abc import Mapping

from maryada.runs.metrics import UNSEEN, get_missing_classes


def describe_scores(metrics: Mapping[str, float], name: str) -> str:
    """Return one line for the result of `Predictions.metrics`. A missing class is named in place of the macro-F1."""
    line = (
        f"{name}: {_describe_macro_f1(metrics, '')}, weighted F1 {metrics['weighted_f1']:.4f}, "
        f"accuracy {metrics['accuracy']:.4f} on {metrics['rows']:,} rows"
    )
    unseen_count = metrics.get("rows_unseen", metrics["rows"])
    if not unseen_count:
        return f"{line}, all of which were seen in training"
    if unseen_count < metrics["rows"]:
        return f"{line}; {_describe_macro_f1(metrics, UNSEEN)} on the {unseen_count:,} unseen in training"
    return line


def _describe_macro_f1(metrics: Mapping[str, float], suffix: str) -> str:
    if missing := get_missing_classes(metrics, suffix=suffix):
        return f"no macro-F1 (no row of class {', '.join(missing)})"
    return f"macro-F1 {metrics[f'macro_f1{suffix}']:.4f}"
