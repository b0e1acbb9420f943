"""Finds traps from content: URL patterns that keep giving pages we already have, or soft 404s.

A pattern's *waste* rises by one with each repeat and falls steeply with each new page. A little waste puts the pattern
last. Stopping it loses pages, so that takes much waste, and more for every new page that the pattern ever gave.
A host's state stays under about 7 kB, and one of a small site is tiny.
"""

import enum
import re

import msgspec
from xxhash import xxh3_64_intdigest

from dispatcher.frontier.shapes import ANY_PATH, page_of, pattern_of, patterns_of

__all__ = ["Patterns", "Verdict", "is_sampled", "is_watched", "listing", "observe", "pattern_of", "verdict"]

SUSPECT_WASTE = 50
STOP_WASTE = 2000
STOP_WASTE_IF_TELLING = 300  # where the URL itself speaks of a calendar, a session or facets
STOP_WASTE_PER_PAGE = 10
SAMPLE = 32  # until a host gives repeats, one page in so many is looked at
MOST_PATTERNS = 40
MOST_SKETCHES = 1024
_SKETCH_BYTES = 3
_FILTER_BITS = 8192
_TELLING = re.compile(
    r"calendar|\{date\}|\*&\*&\*|[/?&_](cal|events?|agenda)[/?.]|sess|"
    r"[?&_](sid|date|day|week|month|year|sort|order|filter|facet)(by)?=",
    re.I,
)


class Verdict(enum.IntEnum):
    FINE = 0
    SUSPECT = 1  # put last
    STOPPED = 2


class Tally(msgspec.Struct, array_like=True):
    pages: int = 0
    repeats: int = 0
    waste: int = 0
    verdict: Verdict = Verdict.FINE


class Patterns(msgspec.Struct, array_like=True):
    """What one host's pages have shown."""

    tallies: dict[str, Tally] = {}
    sketches: bytearray = bytearray()  # of the distinct pages seen most recently, oldest first
    repeated: bytearray = bytearray()  # a Bloom filter of the pages that gave a repeat under some query
    flagged: int = 0  # tallies that are not FINE


def is_sampled(url: str) -> bool:
    return xxh3_64_intdigest(url.encode()) % SAMPLE == 0


def is_watched(patterns: Patterns) -> bool:
    """Whether every page of the host is to be looked at."""
    return any(tally.waste or tally.repeats * 100 > tally.pages for tally in patterns.tallies.values())


def observe(patterns: Patterns, url: str, sketch: int, soft_error: bool, pages: int = 1) -> None:
    """Count the first successful fetch of an HTML page. If it is new, it stands for so many `pages`."""
    is_repeat = _remember(patterns.sketches, sketch) or soft_error
    own, wide = patterns_of(url)
    _count(patterns, own, is_repeat, pages)
    if wide and wide != own:
        _count(patterns, wide, is_repeat, pages)
    if wide and is_repeat:
        patterns.repeated = patterns.repeated or bytearray(_FILTER_BITS // 8)
        for byte, bit in _places(url):
            patterns.repeated[byte] |= 1 << bit


def verdict(patterns: Patterns, url: str) -> Verdict:
    if not patterns.flagged:
        return Verdict.FINE
    own, wide = patterns_of(url)
    tally = None if own == wide else patterns.tallies.get(own)
    found = tally.verdict if tally else Verdict.FINE
    wider = patterns.tallies.get(wide)
    if wider is None or wider.verdict <= found or (tally and not tally.waste):
        return found
    # A pattern that spans the site says nothing of a page not yet seen, which may be linked in no other way.
    has_repeated = all(patterns.repeated[byte] >> bit & 1 for byte, bit in _places(url))
    return wider.verdict if has_repeated else found


def listing(patterns: Patterns) -> list[tuple[str, Verdict, int, int]]:
    """Pattern, verdict, pages seen and repeats, for each that is not FINE; the worst first."""
    rows = [(pattern, t.verdict, t.pages, t.repeats) for pattern, t in patterns.tallies.items() if t.verdict]
    return sorted(rows, key=lambda row: (-row[1], row[0].startswith(ANY_PATH), -row[3]))


def _remember(sketches: bytearray, sketch: int) -> bool:
    """Make the sketch the most recent, and say whether it was known. About 1 new page in 5,000 is taken for known."""
    mark = (sketch % 16_777_213).to_bytes(_SKETCH_BYTES)
    at = sketches.find(mark)
    is_known = at >= 0
    if is_known and at % _SKETCH_BYTES == 0:
        del sketches[at : at + _SKETCH_BYTES]
    elif len(sketches) >= MOST_SKETCHES * _SKETCH_BYTES:
        del sketches[:_SKETCH_BYTES]
    sketches += mark
    return is_known


def _count(patterns: Patterns, pattern: str, is_repeat: bool, pages: int) -> None:
    tally = patterns.tallies.get(pattern)
    if tally is None:
        if len(patterns.tallies) >= MOST_PATTERNS:
            _make_room(patterns)
        tally = patterns.tallies[pattern] = Tally()
    tally.pages += 1 if is_repeat else pages
    if is_repeat:
        tally.repeats += 1
        tally.waste += 1
    elif tally.waste:
        tally.waste = max(tally.waste * 9 // 10 - 10, 0)
    if tally.verdict or tally.waste >= SUSPECT_WASTE:
        judged = _judge(pattern, tally)
        patterns.flagged += bool(judged) - bool(tally.verdict)
        tally.verdict = judged


def _judge(pattern: str, tally: Tally) -> Verdict:
    if tally.waste < SUSPECT_WASTE:
        return Verdict.FINE
    allowed = STOP_WASTE_IF_TELLING if _TELLING.search(pattern) else STOP_WASTE
    earned = STOP_WASTE_PER_PAGE * (tally.pages - tally.repeats)
    return Verdict.STOPPED if tally.waste >= allowed + earned else Verdict.SUSPECT


def _make_room(patterns: Patterns) -> None:
    """Forget the smallest patterns, several at once so that a newcomer has time to grow.

    The large ones hold what must not be lost: a trap's verdict and a catalogue's good name.
    """
    tallies = patterns.tallies
    for pattern in sorted(tallies, key=lambda pattern: tallies[pattern].pages)[: MOST_PATTERNS // 3]:
        patterns.flagged -= bool(tallies.pop(pattern).verdict)


def _places(url: str) -> list[tuple[int, int]]:
    code = xxh3_64_intdigest(page_of(url).encode())
    return [divmod((code >> shift) % _FILTER_BITS, 8) for shift in (0, 16, 32, 48)]
