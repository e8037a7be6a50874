import pytest

from maryada.annotation.youtube.cleaner import Cleaner


@pytest.mark.parametrize(
    ("raw_text", "expected"),
    [
        ("@user-ab1.cd പോടാ", "പോടാ"),
        ("\u200b@@ഒരു_പേര് പോടാ", "പോടാ"),
        ("ok\u200b@someone ok", "ok ok"),
        ("पागल@someone है", "पागल है"),
        ("thanks@someone_12 bro", "thanks bro"),
        ("&#64;பெயர் சரி", "சரி"),
        ("see youtube.com/channel/UC" + "a" * 22 + " and UC" + "b" * 22, "see and"),
        ("see https://youtube.com/c/പേര് now", "see now"),
        ("write to someone@example.com now", "write to now"),
        ("b@stard और कम@ना", "b@stard और कम@ना"),
        ("നല്ല😍 പാട്ട്\nആണ്", "നല്ല പാട്ട് ആണ്"),
        ("'=quoted", "=quoted"),
        ("100000000 views, it is a good channel", "100000000 views, it is a good channel"),
    ],
)
def test_handles_links_and_emoji_are_removed_and_words_are_kept(raw_text, expected):
    assert Cleaner()(raw_text) == (expected, None)


@pytest.mark.parametrize(
    "raw_text", ["call +91 90000 00000", "join t.me/x", "SUB4SUB", "मेरे चैनल पर आओ", "എന്റെ ചാനൽ കാണൂ", "என் சேனலை பாருங்க"]
)
def test_spam_is_dropped(raw_text):
    assert Cleaner()(raw_text)[1] == "spam"


def test_emoji_can_be_kept_but_are_not_words():
    assert Cleaner(emoji=True)("சரி😍") == ("சரி 😍", None)
    assert Cleaner(emoji=True)("😍 2:45")[1] == "no words"
