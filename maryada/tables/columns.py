"""Default column names, and the limit on the column count."""

import re

from maryada.text.label_spelling import fold_name

MAX_COLUMNS = 16_384  # the width of an Excel sheet

_TEXT_NOUNS = ("text", "tweet", "comment", "sentence", "post", "message")
TEXT_NAMES = (*_TEXT_NOUNS, *(f"{noun}s" for noun in _TEXT_NOUNS), "commenttext", "testcase", "content")
LABEL_NAMES = ("label", "labels", "class", "task1", "labelgold", "category", "labelsset")
ID_NAMES = ("id", "textid", "tweetid", "commentid", "mhccaseid")
_ID_SUFFIX = re.compile(r"(?i:[\s_.-]id)$|[a-z]I[dD]$")


def is_id_column(name: str) -> bool:
    """Return whether `name` is like `id`, `cid`, `video_id` or `postId`."""
    return fold_name(name) in (*ID_NAMES, "cid", "uid", "uuid") or _ID_SUFFIX.search(name.strip()) is not None
