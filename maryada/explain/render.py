"""Render explanations in the terminal, as a self-contained HTML page, or as JSON."""

import html
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.text import Text

from maryada.errors import MaryadaError
from maryada.explain.explanation import Explanation
from maryada.files import write_text
from maryada.terminal import escape_controls
from maryada.text.words import find_word_spans

# Orange and blue, which colour-blind readers can distinguish.
_POSITIVE_RGB, _NEGATIVE_RGB = (240, 110, 70), (90, 160, 240)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Explanations</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em; color: #111 }}
.text {{ font-size: 1.25em; line-height: 2; margin: 1.2em 0 0; overflow-wrap: anywhere }}
.text span {{ border-radius: 3px; padding: 2px 1px }}
small {{ color: #555 }}
</style>
<h1>Explanations</h1>
<p>These texts may be abusive. Orange words are evidence for the label and blue ones against it.
Hover over a word for its score.
{sections}
</html>
"""


def validate_output_path(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".html", ".json"):
        raise MaryadaError(f"Cannot write {path}: the name must end in .html or .json.")


def render_explanations(explanations: Sequence[Explanation], path: Path | None) -> None:
    if path is None:
        _print_explanations(explanations)
    elif path.suffix.lower() == ".json":
        write_text(path, json.dumps(list(map(asdict, explanations)), indent=1, ensure_ascii=False) + "\n")
    else:
        write_text(path, _PAGE.format(sections="\n".join(map(_render_section, explanations))))


def _print_explanations(explanations: Sequence[Explanation]) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    for explanation in explanations:
        line = Text()
        for space, word, _, colour in _iterate_coloured_words(explanation):
            line.append(space).append(escape_controls(word), f"#000000 on {colour}")
        top_words = [(explanation.words[index], explanation.scores[index]) for index in explanation.get_top_indices(3)]
        summary = ", ".join(f"{word} {score:+.2f}" for word, score in top_words if score > 0)
        footer = f"  {_format_caption(explanation)}\n  Most for it: {summary or 'no words'}\n"
        console.print(line, Text(escape_controls(footer)), sep="\n")


def _render_section(explanation: Explanation) -> str:
    spans = "".join(
        f'{space}<span style="background:{colour}" title="{score:+.3f}">{html.escape(word)}</span>'
        for space, word, score, colour in _iterate_coloured_words(explanation)
    )
    return f'<p class="text" dir="auto">{spans}</p><small>{html.escape(_format_caption(explanation))}</small>'


def _iterate_coloured_words(explanation: Explanation) -> Iterator[tuple[str, str, float, str]]:
    """Yield (preceding space, word, score, colour). The colour saturates at max(|scores|, 0.5)."""
    max_score, position = max([0.5, *map(abs, explanation.scores)]), 0
    for (start, end), score in zip(find_word_spans(explanation.text), explanation.scores, strict=True):
        rgb = _POSITIVE_RGB if score > 0 else _NEGATIVE_RGB
        channels = (round(255 - (255 - channel) * abs(score) / max_score) for channel in rgb)
        yield " " * (start > position), explanation.text[start:end], score, "#{:02x}{:02x}{:02x}".format(*channels)
        position = end


def _format_caption(explanation: Explanation) -> str:
    caption = f"Predicted {explanation.prediction}. p({explanation.label}) = {explanation.probability:.3f}."
    caption += f" By {explanation.method}"
    if explanation.steps:
        caption += f", {explanation.steps} steps, completeness error {explanation.error:.1%}"
    return f"{caption}. {explanation.note}" if explanation.note else f"{caption}."
