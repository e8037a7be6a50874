"""The error that the command line shows as one message, without a traceback."""

import difflib
from collections.abc import Iterable


class MaryadaError(Exception):
    """An error that the user can fix. The message states the cause and, if there is one, the remedy."""


def format_suggestion(word: str, choices: Iterable[str]) -> str:
    """Return ' Did you mean X?' for the element of `choices` closest to `word`, or '' if none is close."""
    matches = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {matches[0]}?" if matches else ""


def describe_error(error: BaseException) -> str:
    """Return a one-line description of `error`, for the terminal and for `run.json`."""
    if isinstance(error, MaryadaError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {error}"
