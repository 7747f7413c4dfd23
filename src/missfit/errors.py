"""The error and the warning that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_CHOICES_LISTED = 50


class MissfitError(ValueError):
    """Bad input or a bad setting. The command line prints the message without a traceback."""


class MissfitWarning(UserWarning):
    """What a fit decided about a table, or what is unfamiliar in new rows."""


def unknown_choice(what: str, given: object, choices: Iterable[object]) -> MissfitError:
    """Build the error for a name that is not among `choices`, suggesting the nearest one."""
    names = [str(choice) for choice in choices]
    by_folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(str(given).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:MOST_CHOICES_LISTED])
    more = len(names) - MOST_CHOICES_LISTED
    rest = f" and {more} more" if more > 0 else ""
    return MissfitError(f"Unknown {what} {given!r}.{hint} Choose from: {listed}{rest}.")
