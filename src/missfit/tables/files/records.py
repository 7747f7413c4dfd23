"""Which of a file's rows are records, rather than labels, sums or notes.

A row is judged by its layout and its arithmetic beside the other rows, never by its words.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd

from missfit.arrays import Mask, Matrix
from missfit.errors import MissfitError
from missfit.tables.files.layout import Row, is_value
from missfit.tables.files.summaries import UNLIKELY, Match, foot_matches, moments, subtotals
from missfit.tables.gaps import GAPS_AMONG_NUMBERS
from missfit.tables.numbers import parse_numbers
from missfit.tables.options import ReadOptions, origin, spellings_for
from missfit.tables.texts import Clues, as_texts, cleaned

LABEL_ROWS, SUMMARY_ROWS, NOTE_ROWS = 3, 8, 30  # the most of each that are looked for
# These bound the time that a table without such rows loses.
SEEN_ROWS, SEEN_COLUMNS, ADDED_COLUMNS = 300, 60, 4
FIRST_ROWS = 10  # which show the columns of numbers
_NUMBER = re.compile(r"\W{0,3}\d[\d.,'’ ]*([eE][-+]?\d+)?\D{0,4}")  # also $5, <5 and 70 kg
_NOTE_MARK = re.compile(r"^[*#†©(\[]|:( |$)")


def marked(
    frames: Iterator[pd.DataFrame], options: ReadOptions, for_predictions: bool = False
) -> Iterator[tuple[pd.DataFrame, Mask]]:
    """A file's consecutive frames, each with the mask of its records."""
    if options.keep_rows:
        yield from ((frame, np.ones(len(frame), bool)) for frame in frames)
        return
    added: list[int] | None = None
    earlier = np.zeros((3, 1))
    for frame, is_last in _with_a_long_last(frames):
        rows, is_first = _Rows(frame, options), added is None
        with np.errstate(all="ignore"):
            if is_first and rows.is_laid_out:
                rows.leave_out_labels()
            if is_last and rows.is_laid_out:
                rows.leave_out_notes(for_predictions)
            added = rows.number_columns(is_last) if added is None else added
            numbers = rows.numbers(added)
            if not is_last:
                earlier = earlier + moments(numbers)
            elif added:
                rows.leave_out_summaries(numbers, earlier, is_first)
        yield frame, rows.kept


def _with_a_long_last(frames: Iterator[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, bool]]:
    """Each frame, and whether it is the last, which must show records as well as the foot."""
    held = next(frames)
    for frame in frames:
        if 2 * len(frame) < len(held) or (_is_laid_out(frame) and _is_empty(frame[:1])[0]):
            held = pd.concat([held, frame], ignore_index=True)
            held.attrs = frame.attrs
        else:
            yield held, False
            held = frame
    yield held, True


def _is_laid_out(frame: pd.DataFrame) -> bool:
    """Whether a person may have typed round the table. In one column, all looks like a record."""
    return frame.shape[1] > 1 and bool({"separator", "sheet"} & origin(frame).keys())


def _is_empty(frame: pd.DataFrame) -> Mask:
    empty = np.ones(len(frame), bool)
    for _, cells in frame.items():
        empty &= (cells.isna() | (cells.astype(str).str.strip() == "")).to_numpy(bool)
        if not empty.any():
            break
    return empty


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and not _NUMBER.fullmatch(cell)


class _Usual:
    """What some records look like, column by column."""

    def __init__(self, rows: list[Row]) -> None:
        self.n = len(rows)
        self.counts = [Counter(cells) for cells in zip(*rows, strict=True)]
        self.has_numbers, self.has_levels = [], []
        for counts in self.counts:
            filled = self.n - counts[""]
            words = [n for cell, n in counts.items() if _is_word(cell)]
            # A tenth allows for stray words among numbers, and for rare levels.
            self.has_numbers.append(10 * sum(words) < filled)
            self.has_levels.append(10 * words.count(1) < filled < 2 * sum(words))

    def knows_a_word_of(self, row: Row) -> bool:
        return any(_is_word(cell) and cell in self.counts[at] for at, cell in enumerate(row))

    def odd_cells(self, row: Row) -> set[int]:
        """Where a row has a word among numbers, a new level, or the first gap among words."""
        return {
            at
            for at, cell in enumerate(row)
            if cell not in self.counts[at]
            and (
                _is_word(cell) and (self.has_numbers[at] or self.has_levels[at])
                if cell
                else not self.has_numbers[at]
            )
        }

    def are_labels(self, row: Row) -> bool:
        if any(map(is_value, row)) or self.knows_a_word_of(row):
            return False
        odd = [at for at in self.odd_cells(row) if row[at]]
        are_all = len(odd) == sum(map(bool, row))
        if not any(self.has_numbers[at] for at in odd):
            return are_all and len(odd) > 2
        return are_all or len({row[at] for at in odd}) > 1  # one word may spell a gap

    def stands_out(self, row: Row) -> bool:
        """Whether a row's first word is unlike every cell of its column."""
        at, cell = next((at, cell) for at, cell in enumerate(row) if cell)
        others = self.counts[at]
        is_long = cell.count(" ") > 1 and len(cell) > 2 * max(map(len, others))
        is_marked = _NOTE_MARK.search(cell) and not any(map(_NOTE_MARK.search, others))
        return bool(self.has_numbers[at] or is_long or is_marked)


class _Rows:
    """One frame's rows, of which `kept` marks those still taken for records."""

    def __init__(self, frame: pd.DataFrame, options: ReadOptions) -> None:
        self.frame, self.options = frame, options
        self.bare = pd.DataFrame(frame, copy=False)  # pandas would copy `attrs` at every step
        self.kept = np.ones(len(frame), bool)
        self.kept[len(frame) - len(origin(frame).get("footer", ())) :] = False
        self.is_laid_out = _is_laid_out(frame)
        self.gaps = GAPS_AMONG_NUMBERS | {entry.rpartition("=")[2] for entry in options.gaps}
        self.seen = list(range(frame.shape[1]))
        del self.seen[SEEN_COLUMNS // 2 : -SEEN_COLUMNS // 2]
        is_wide = len(self.seen) < frame.shape[1]
        self.glance = self.bare.iloc[:, self.seen] if is_wide else self.bare
        self.read: dict[int, Row] = {}

    def texts(self, rows: np.ndarray) -> list[Row]:
        """Some rows' cells in the `seen` columns, with "" for a gap."""
        for row in rows.tolist():
            if row not in self.read:  # with those that follow it, since a slice costs most
                stop = min(rows.max() + 1, row + 2 * SEEN_ROWS) + FIRST_ROWS
                for at, cells in enumerate(self.glance[row:stop].to_numpy(object).tolist(), row):
                    texts = map(str.strip, map(str, cells))
                    self.read[at] = ["" if text in self.gaps else text for text in texts]
        return [self.read[row] for row in rows.tolist()]

    def usual(self, rows: np.ndarray) -> _Usual:
        return _Usual(self.texts(rows[:SEEN_ROWS]) + self.texts(rows[SEEN_ROWS:][-SEEN_ROWS:]))

    def leave_out_labels(self) -> None:
        rows = np.flatnonzero(self.kept)
        top = self.texts(rows[: min(LABEL_ROWS, max(len(rows) - 2, 0))])
        most = next((at for at, row in enumerate(top) if any(map(is_value, row))), len(top))
        if most:
            usual = self.usual(rows[most:][:SEEN_ROWS])
            for at in range(most):
                if usual.are_labels(top[at]) or self._is_rule(rows[at], top[at]):
                    self.kept[: at + 1] = False
                elif any(top[at]):
                    break

    def _is_rule(self, row: int, texts: Row) -> bool:
        """Whether a row holds only dashes, as under a header, where no record spells a gap so."""
        if any(texts):
            return False
        cells = self.glance[row : row + SEEN_ROWS].fillna("").to_numpy(object).tolist()
        own, *others = ({str(cell).strip() for cell in each} - {""} for each in cells)
        return bool(own) and not "".join(own).strip("-–—") and own.isdisjoint(set().union(*others))

    def leave_out_notes(self, for_predictions: bool = False) -> None:
        """The empty rows and the lines of text at the end."""
        rows = np.flatnonzero(self.kept)
        if not len(rows) or (any(last := self.texts(rows[-1:])[0]) and not _may_be_note(last)):
            return
        empty = _is_empty(self.bare)
        filled = rows[~empty[rows]]
        if not len(filled):
            return
        end = len(filled)
        for row in reversed(self.texts(filled[2:][-NOTE_ROWS:])):
            if not _may_be_note(row):
                break
            end -= 1
        if end < len(filled):
            usual, notes, end = self.usual(filled[:end]), filled[end:], len(filled)
            for at, row in zip(notes[::-1], self.texts(notes[::-1]), strict=True):
                unseen = self.bare[at : at + 1].drop(columns=self.glance.columns)
                if usual.knows_a_word_of(row) or not _is_empty(unseen)[0]:
                    break
                if usual.stands_out(row) or (empty[at - 1] and " " in "".join(row)):
                    end = int(np.searchsorted(filled, at))
        start = filled[end - 1] + 1
        # Someone who asks for predictions may well end on a case of which nothing is known.
        is_asked = start == len(empty) - 1 or empty[:start].any()
        if not (for_predictions and is_asked and empty[start:].all()):
            self.kept[start:] = False

    def number_columns(self, is_whole: bool) -> list[int]:
        """A few columns of numbers, from all over the table: those of the last row, if any."""
        rows = np.flatnonzero(self.kept)
        if len(rows) < 3:
            return []
        top, (last,) = self.texts(rows[:-1][:FIRST_ROWS]), self.texts(rows[-1:])
        found = [
            at
            for at, cells in enumerate(zip(*top, strict=True))
            if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > sum(map(bool, cells))
        ]
        found = [at for at in found if is_whole and _NUMBER.fullmatch(last[at])] or found
        spread = np.linspace(0, len(found) - 1, min(len(found), ADDED_COLUMNS))
        return [self.seen[found[round(at)]] for at in spread]

    def numbers(self, columns: list[int]) -> Matrix:
        """The kept rows' numbers in these columns."""
        numbers = np.full((len(self.kept), len(columns)), np.nan, order="F")
        clues = Clues.of(self.frame, self.options)
        for j, at in enumerate(columns):
            cells = self.bare.iloc[:, at]
            gaps = spellings_for(cells.name, self.options.gaps)
            if cells.dtype.kind in "iuf" and not gaps:
                numbers[:, j] = cells.to_numpy(float, na_value=np.nan)
            else:
                with suppress(MissfitError):  # which is raised again when the column is read
                    numbers[:, j] = parse_numbers(cleaned(as_texts(cells), gaps), "", clues).values
        return numbers if self.kept.all() else numbers[self.kept]

    def leave_out_summaries(self, numbers: Matrix, earlier: Matrix, is_whole: bool) -> None:
        if is_whole and (found := subtotals(numbers)):
            self.kept[np.flatnonzero(self.kept)[found]] = False
            numbers = np.delete(numbers, found, axis=0)
            empty = _is_empty(self.bare)
            numbers, self.kept = numbers[~empty[self.kept]], self.kept & ~empty
        rows = np.flatnonzero(self.kept)
        usual = cache(lambda cut: self.usual(rows[:cut]))
        first = max(len(rows) - SUMMARY_ROWS, 2)
        for cut, matches in foot_matches(numbers, earlier, first) if len(rows) > 2 else ():
            # Layout alone never makes a summary, so the numbers must say something first.
            if matches := [match for match in matches if match.chance < 0.2]:
                foot = dict(enumerate(self.texts(rows[cut:]), cut))
                if _is_foot(foot, matches, usual(cut)):
                    self.kept[rows[cut] :] = False
                    if self.is_laid_out:
                        self.leave_out_notes()
                    return


def _may_be_note(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    if not cells or not _is_word(cells[0]):
        return False
    return cells[0].endswith(":") or (2 * len(cells) <= len(row) and all(map(_is_word, cells)))


def _is_summary(row: Row, match: Match, usual: _Usual) -> bool:
    is_odd = bool(usual.odd_cells(row))
    if match.chance / (usual.n + 1 if is_odd else 1) >= UNLIKELY:
        return False
    if match.is_outside and not match.is_rough:
        return is_odd or match.hits >= match.misses
    # Means lie among the records, so a record may hit one, and a mean-filled record several.
    if usual.knows_a_word_of(row) or match.hits <= match.misses:
        return False
    if match.hits == 1:
        return is_odd and all(cell for cell, due in zip(row, usual.has_numbers, strict=True) if due)
    return is_odd or not (match.misses or match.is_rough)


def _is_foot(rows: dict[int, Row], matches: list[Match], usual: _Usual) -> bool:
    """Whether each row is a summary, or is laid out like one beside it, as a median would be."""
    sums = [match.row for match in matches if _is_summary(rows[match.row], match, usual)]
    if not sums:
        return False
    model = rows[sums[0]]
    # A new level is no sign, since the last group of a sorted table is one too.
    odd = {at for at in usual.odd_cells(model) if not (model[at] and usual.has_levels[at])}
    has_label = not all(cell and not _is_word(cell) for cell in model)

    def belongs(at: int, row: Row) -> bool:
        if not any(row):
            return at > min(rows)
        if usual.knows_a_word_of(row) or list(map(_is_word, row)) != list(map(_is_word, model)):
            return False
        if at > sums[0]:
            return has_label
        return bool(odd) and odd <= usual.odd_cells(row) and any(map(_is_word, row))

    return all(at in sums or belongs(at, row) for at, row in rows.items())
