import random

import pytest

from maryada.corpus import near_copies
from maryada.corpus.near_copies import find_near_copies, get_trigrams


@pytest.mark.parametrize("seed", range(5))
def test_the_result_equals_that_of_comparing_every_pair(seed):
    generator = random.Random(seed)
    texts = [" ".join(generator.choices("abc", k=generator.randint(1, 12))) for _ in range(400)]
    queries, references = list(map(get_trigrams, texts[:200])), list(map(get_trigrams, texts[200:]))
    expected = [
        any(len(query & reference) / len(query | reference) >= 0.6 for reference in references) for query in queries
    ]
    assert find_near_copies(queries, references) == expected and 20 < sum(expected) < 180


def test_trigrams_keep_vowel_signs_and_ignore_case_and_punctuation():
    assert get_trigrams("तू, Kaun है? 😡") == {("तू", "kaun", "है")}
    assert get_trigrams("😡") != get_trigrams("🙂")


def test_a_shared_template_does_not_cause_a_comparison_for_each_pair(monkeypatch):
    comparisons, is_similar = [], near_copies._is_similar
    monkeypatch.setattr(near_copies, "_is_similar", lambda *sizes: comparisons.append(sizes) or is_similar(*sizes))
    shingles = [get_trigrams(f"a b c d e f g h i x{index} y{index} z{index}") for index in range(2000)]
    assert not any(find_near_copies(shingles[:1000], shingles[1000:]))
    assert len(comparisons) <= 10 * 1000
