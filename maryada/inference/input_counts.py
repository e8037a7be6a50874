"""Count the input texts whose predictions need a caveat."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from maryada.inference.classifier import Classifier
from maryada.models.manifest import Manifest
from maryada.terminal import format_count
from maryada.text.normalise import DEFAULT_NORMALISER
from maryada.text.scripts import find_dominant_script

_RARE_SCRIPT_FRACTION = 0.05  # of the training texts


@dataclass
class InputCounts:
    """The numbers of texts that are blank, truncated, or in each script that is rare in training."""

    blank: int = 0
    cut: int = 0
    rare_scripts: dict[str, int] = field(default_factory=dict)

    def update(self, classifier: Classifier, texts: Sequence[str]) -> None:
        self.blank += int(classifier.find_blank(texts).sum())
        self.cut += int(classifier.find_cut(texts).sum())
        if fractions := classifier.manifest.script_shares:
            scripts = filter(None, (find_dominant_script(DEFAULT_NORMALISER(text)) for text in texts))
            rare_counts = Counter(script for script in scripts if fractions.get(script, 0) < _RARE_SCRIPT_FRACTION)
            self.rare_scripts = dict(rare_counts + Counter(self.rare_scripts))

    def describe(self, manifest: Manifest) -> Iterator[str]:
        """Yield one sentence for each count that is nonzero."""
        if self.blank:
            outcome = "Such rows are never flagged."
            if manifest.harmless_index is None:
                outcome = "No class of this model is known to mean 'not abusive', so their labels are arbitrary."
            yield f"{format_count(self.blank, 'row')} had no text apart from handles and links. {outcome}"
        if self.cut:
            yield (
                f"{format_count(self.cut, 'row')} exceeded the model's max_length, and the rest was not read. "
                "A model reads all of it if it has data.long_texts=windows and a class that means 'not abusive'."
            )
        for script, count in self.rare_scripts.items():
            name = "an unsupported" if script == "other" else f"the {script}"
            fraction = (manifest.script_shares or {}).get(script, 0)
            yield (
                f"{format_count(count, 'row')} in {name} script, which only {fraction:.1%} of the training texts use: "
                "expect abuse there to be missed."
            )
