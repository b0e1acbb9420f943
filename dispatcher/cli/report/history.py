"""Keeps the few lines that a report needs, out of any number in any order.

Counts are running totals, so an incarnation's work is its greatest line less its greatest line before the period.
Lines that name no incarnation begin a new one wherever their counts fall.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import compress, count, pairwise
from operator import attrgetter, ge

from crawler.base.errors import UserError
from dispatcher.cli.report.lines import UNREAD, Line

MAX_INCARNATIONS = 10_000
_BLOCKS_BETWEEN_THINNINGS = 8
_SAMPLES_IN_ALL, _SAMPLES_EACH = 8_000, 480

_time = attrgetter("time")
_progress = attrgetter("links", "pages", "forwarded")
_by_time = attrgetter("time", "links", "pages", "forwarded")
_by_progress = attrgetter("links", "pages", "forwarded", "time")


@dataclass(frozen=True, slots=True)
class Incarnation:
    before: Line | None  # its last line before the period
    samples: list[Line]  # some of its lines in the period, in order, with the last among them


class History:
    def __init__(self, since: datetime | None, until: datetime | None) -> None:
        self.since, self.until = since, until
        self.lines_seen = self._blocks = 0
        self._tracks: defaultdict[tuple[str, str, str | int], list[Line]] = defaultdict(list)

    def add(self, lines: list[Line]) -> None:
        self.lines_seen += len(lines)
        tracks = self._tracks
        for line in [line for line in lines if line.time <= self.until] if self.until else lines:
            tracks[line.cluster, line.dispatcher, line.incarnation].append(line)
        self._blocks += bool(lines)
        if self._blocks == _BLOCKS_BETWEEN_THINNINGS:
            self._blocks = 0
            self._thin_all()

    def incarnations(self) -> Iterator[Incarnation]:
        """Those with a line in the period."""
        self._thin_all()
        for (_, _, named), lines in self._tracks.items():
            for start, end in pairwise([0, *([] if named else _falls(lines)), len(lines)]):
                run = sorted(lines[start:end], key=_by_progress)
                earlier = [line for line in run if self.since and line.time < self.since]
                before = earlier[-1] if earlier else None
                if samples := [line for line in run if not before or _by_progress(line) > _by_progress(before)]:
                    yield Incarnation(before, samples)

    def _thin_all(self) -> None:
        incarnations = 0
        for lines in self._tracks.values():
            incarnations += self._thin(lines, min(_SAMPLES_EACH, _SAMPLES_IN_ALL // len(self._tracks) + 1))
        if incarnations > MAX_INCARNATIONS:
            raise UserError(f"these logs hold more than {MAX_INCARNATIONS:,} incarnations; report on fewer at a time")

    def _thin(self, lines: list[Line], samples: int) -> int:
        """Keep the lines that decide a total, and `samples` more spread over the period. Returns how many runs rise."""
        lines.sort(key=_time)
        if falls := _falls(lines):  # perhaps only among lines of one instant, which the slower key puts right
            lines.sort(key=_by_time)
            falls = _falls(lines)
        first = bisect_left(lines, self.since, key=_time) if self.since else 0
        deciding = {end - 1 for end in (first, *falls, len(lines)) if end}
        kept = deciding | set(falls)
        if first < len(lines):
            began, span = lines[first].time, lines[-1].time - lines[first].time
            kept.update(bisect_right(lines, began + span * (n / samples), key=_time) - 1 for n in range(samples))
        decisive = {_progress(lines[index]) for index in deciding}
        lines[:] = [lines[index] for index in sorted(kept)]
        for line in lines:
            # A table is a view that holds its whole block in memory. Samples need none, and the others get a copy.
            tables = (line.peers, line.kinds, line.leaks) if _progress(line) in decisive else (UNREAD,) * 3
            line.peers, line.kinds, line.leaks = (table.copy() for table in tables)
        return len(falls) + 1


def _falls(lines: list[Line]) -> list[int]:
    """Where a line counts less than the one before."""
    links = [line.links for line in lines]
    no_more_links = compress(count(1), map(ge, links, links[1:]))
    return [index for index in no_more_links if _progress(lines[index - 1]) > _progress(lines[index])]
