"""The tokenizer that `model.features.tokenizer=indicnlp` selects."""

import re

# ASCII punctuation except the backslash, the dandas, and the Meetei Mayek and Ol Chiki marks that stored models split.
_PUNCTUATION = r"!-/:-@\[\]-`{-~\u0964\u0965\u1c7e\u1c7f\uaaf0\uaaf1\uabeb-\uabef"
_TOKEN = re.compile(rf"[{_PUNCTUATION}]|[^{_PUNCTUATION} \t]+")
_DIGITS = "0123456789"
_NUMBER_SEPARATORS = frozenset(",.:/")


def split_tokens(text: str) -> list[str]:
    """Split `text` at spaces and punctuation, as the Indic NLP Library's trivial tokenizer does.

    Numbers and dates such as `1,000` and `15/8/47` stay whole, except at the start of the text. Saved models depend on
    this output, that exception included.
    """
    pieces = _TOKEN.findall(text)

    def is_number_separator(index: int) -> bool:
        return (
            pieces[index] in _NUMBER_SEPARATORS
            and 0 < index < len(pieces) - 1
            and pieces[index - 1][-1] in _DIGITS
            and pieces[index + 1][0] in _DIGITS
        )

    index = 1
    while index < len(pieces) and is_number_separator(index) and not pieces[index - 1].strip(_DIGITS):
        index += 2
    groups = [[piece] for piece in pieces[:index]]
    while index < len(pieces):
        if is_number_separator(index):
            groups[-1] += pieces[index : index + 2]
            index += 2
        else:
            groups.append([pieces[index]])
            index += 1
    return list(map("".join, groups))
