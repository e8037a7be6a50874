import hashlib

import numpy as np

from maryada.corpus.rows import Row
from maryada.runs.text_hashes import SEEN_FILE, SeenTexts

TEXT = "तू Pagal आहेस"
NEAR_COPIES = ["@राहुल तू, pagal आहेस!!", "तूPagal आहेस https://example.org", "तू Ｐａｇａｌ आ\u200dहेस"]


def test_near_copies_of_training_texts_are_seen():
    seen = SeenTexts.from_rows([Row("1", TEXT)], [Row("2", "a validation text")])
    texts = [TEXT, *NEAR_COPIES, "A validation text.", "तू Pagal नाहीस"]
    assert seen.compute_seen_mask(texts).tolist() == [True] * 5 + [False]
    assert seen.compute_seen_mask(texts, "val").tolist() == [True] * 4 + [False] * 2
    assert seen.compute_seen_mask(texts, exact=True).tolist() == [True] + [False] * 5


def test_stored_hashes_are_pinned():
    assert SeenTexts.from_rows([Row("1", " ".join(NEAR_COPIES))], []).fitted.tolist() == [
        8237862531228527727,
        15151714287690747078,
    ]


def test_format_1_hashes_still_match_alone_and_in_a_union(tmp_path):
    digests = [hashlib.blake2b(text.encode(), digest_size=8).digest() for text in (TEXT, NEAR_COPIES[2], "hello")]
    np.savez(tmp_path / SEEN_FILE, fitted=np.frombuffer(b"".join(digests), "<u8"), validated=np.array([], "<u8"))
    seen = SeenTexts.read(tmp_path)
    texts = [f"@user {TEXT}", f"@राहुल {TEXT}", NEAR_COPIES[2], "Hello!", "New text!"]
    assert seen.compute_seen_mask(texts).tolist() == [True] * 4 + [False]
    assert (seen | SeenTexts.from_rows([Row("1", "new text")], [])).compute_seen_mask(texts).all()
