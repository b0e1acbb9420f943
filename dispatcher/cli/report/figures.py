"""Sums incarnations into the report's figures. A figure that the lines cannot give is None, never a guess."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from crawler.base.errors import UserError
from dispatcher.cli.report import lines
from dispatcher.cli.report.history import History, Incarnation
from dispatcher.cli.report.lines import Count, Line

MAX_LEAKS = 20
STEPS = 60
_BETWEEN_LINES = timedelta(seconds=10)
_COUNTS = (
    "pages", "links", "same_domain", "in_range", "off_range", "forwarded", "forwarded_bytes", "out_of_scope",
    "link_bytes", "off_range_bytes", "forwarded_plain_bytes",
)  # fmt: skip


class Traffic(msgspec.Struct):
    """Links that would cross the network, and their size."""

    links: int
    bytes: int | None


class Saving(msgspec.Struct):
    """Bytes saved over a central dispatcher, by cause."""

    closure: int
    deduplication: int
    compression: int


class Figures(msgspec.Struct):
    """A dispatcher's, or the cluster's."""

    pages: int
    links: int
    same_domain: int
    in_range: int
    off_range: int
    forwarded: int
    forwarded_bytes: int
    out_of_scope: int | None
    link_bytes: int | None
    off_range_bytes: int | None
    forwarded_plain_bytes: int | None
    expected_in_range: float
    hashed_in_range: float
    ratio: float | None
    expected_ratio: float | None
    hashed_ratio: float | None
    closure: float | None
    share: float | None
    epoch: int | None
    scope: str
    incarnations: int
    central: Traffic
    hashed: Traffic
    saved_bytes: Saving | None
    peers: dict[str, dict[str, int]]
    kinds: dict[str, dict[str, int]]
    leaks: list[tuple[str, str, int]]


class Step(msgspec.Struct):
    """The links found in the stretch of time that ends at `time`."""

    time: datetime
    links: int = 0
    in_range: int = 0
    expected_in_range: float = 0
    hashed_in_range: float = 0


class Report(msgspec.Struct):
    first: datetime
    last: datetime
    total: Figures
    dispatchers: dict[str, Figures]
    timeline: list[Step]
    notes: list[str]


def build(paths: Iterable[Path | str], since: datetime | None = None, until: datetime | None = None) -> Report:
    history, trouble = History(since, until), Counter[str]()
    for path in lines.files(paths):
        for block in lines.read(path, trouble):
            history.add(block)
    notes = [f"{what}: {times:,}" for what, times in trouble.items() if times]
    incarnations = list(history.incarnations())
    if not incarnations:
        cause = "no locality lines in these logs"
        if history.lines_seen:
            cause = f"none of the {history.lines_seen:,} locality lines in these logs is in that period"
        raise UserError("; ".join([cause, *notes]))

    several_clusters = len({each.samples[-1].cluster for each in incarnations} - {""}) > 1
    named = defaultdict[str, list[Incarnation]](list)
    for each in incarnations:
        line = each.samples[-1]
        named[f"{line.cluster}/{line.dispatcher}" if several_clusters else line.dispatcher].append(each)
    even_share = 1 / len(named)
    if any(each.samples[-1].share is None for each in incarnations):
        notes.append("some lines give no share of the hash space, so the baselines take equal shares")
    if since and (whole := sorted(name for name, own in named.items() if not all(each.before for each in own))):
        notes.append(f"counted from the making of the store, with no line before --since: {', '.join(whole)}")

    dispatchers = {name: _sum(own, even_share) for name, own in sorted(named.items())}
    total = _sum(incarnations, even_share)
    total.share = _known_sum(figures.share for figures in dispatchers.values())
    if total.share is not None:
        total.share = round(total.share, 4)
        if total.share < 0.99:
            notes.append(f"these dispatchers own {total.share:.0%} of the hash space: the others' logs are missing")
    times = [line.time.astimezone(UTC) for each in incarnations for line in each.samples]
    first, last = min(times), max(times)
    return Report(first, last, total, dispatchers, _timeline(incarnations, first, last, even_share), notes)


def _known_sum(values: Iterable[float | None]) -> float | None:
    listed = list(values)
    return None if None in listed else sum(filter(None, listed))


def _increase(before: Line | None, after: Line, name: str) -> float | None:
    start, end = getattr(before, name) if before else 0, getattr(after, name)
    return None if start is None or end is None else end - start


def _baselines(before: Line | None, after: Line, even_share: float) -> tuple[float, float]:
    """Links that chance would keep in range between two lines, and that hashing whole URLs would."""
    expected, hashed = _increase(before, after, "expected_in_range"), _increase(before, after, "hashed_in_range")
    if expected is not None and hashed is not None:
        return expected, hashed
    links, same = _increase(before, after, "links") or 0, _increase(before, after, "same_domain") or 0
    share = even_share if after.share is None else after.share
    return same + (links - same) * share, links * share


def _sum(incarnations: list[Incarnation], even_share: float) -> Figures:
    spans = [(each.before, each.samples[-1]) for each in incarnations]
    sums = {name: _known_sum(_increase(*span, name) for span in spans) for name in _COUNTS}
    counts = {name: int(value or 0) for name, value in sums.items()}
    expected, hashed = map(sum, zip(*(_baselines(*span, even_share) for span in spans), strict=True))
    links, plain = counts["links"], counts["link_bytes"]
    sized = None not in (sums["link_bytes"], sums["off_range_bytes"], sums["forwarded_plain_bytes"])
    off_plain, sent_plain = counts["off_range_bytes"], counts["forwarded_plain_bytes"]
    latest = max((after for _, after in spans), key=lambda line: line.time)
    derived = {
        "expected_in_range": round(expected, 1),
        "hashed_in_range": round(hashed, 1),
        "ratio": _part(counts["in_range"], links),
        "expected_ratio": _part(expected, links),
        "hashed_ratio": _part(hashed, links),
        "closure": _part(counts["same_domain"], links + counts["out_of_scope"]),
        "share": latest.share,
        "epoch": max((after.epoch for _, after in spans if after.epoch is not None), default=None),
        "scope": ", ".join(sorted({after.scope for _, after in spans} - {""})),
        "incarnations": len(spans),
        "central": Traffic(links, plain if sized else None),
        "hashed": Traffic(round(links - hashed), round(plain * (1 - hashed / max(links, 1))) if sized else None),
        "saved_bytes": Saving(plain - off_plain, off_plain - sent_plain, sent_plain - counts["forwarded_bytes"])
        if sized
        else None,
        "peers": _nested(_table_increase(spans, "peers")),
        "kinds": _nested(_table_increase(spans, "kinds")),
        "leaks": [(*pair, n) for pair, n in _table_increase(spans, "leaks").most_common(MAX_LEAKS) if n],
    }
    return Figures(**sums, **derived)  # type: ignore[arg-type]


def _part(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _table(line: Line | None, name: str) -> Counter[tuple[str, str]]:
    """A line's table, flattened. One of an unknown shape is empty, and costs the line's counts nothing."""
    raw = getattr(line, name, lines.UNREAD)
    try:
        if name == "leaks":
            return Counter({(a, b): n for a, b, n in msgspec.json.decode(raw, type=list[tuple[str, str, Count]])})
        rows = msgspec.json.decode(raw, type=dict[str, dict[str, Count]])
    except ValueError:
        return Counter()
    return Counter({(row, column): n for row, cells in rows.items() for column, n in cells.items()})


def _table_increase(spans: list[tuple[Line | None, Line]], name: str) -> Counter[tuple[str, str]]:
    total = Counter[tuple[str, str]]()
    for before, after in spans:
        start = _table(before, name)
        total.update({key: max(0, n - start[key]) for key, n in _table(after, name).items()})
    return total


def _nested(cells: Counter[tuple[str, str]]) -> dict[str, dict[str, int]]:
    rows: dict[str, dict[str, int]] = {}
    for (row, column), n in sorted(cells.items()):
        rows.setdefault(row, {})[column] = n
    return rows


def _timeline(incarnations: list[Incarnation], first: datetime, last: datetime, even_share: float) -> list[Step]:
    width = max((last - first) / STEPS, _BETWEEN_LINES)  # or a step would show one dispatcher, not a time
    steps: dict[int, Step] = {}
    for each in incarnations:
        for before, after in zip([each.before, *each.samples], each.samples, strict=False):
            if links := int(_increase(before, after, "links") or 0):
                index = min(STEPS - 1, (after.time - first) // width)
                step = steps.setdefault(index, Step(first))
                expected, hashed = _baselines(before, after, even_share)
                step.time = max(step.time, after.time.astimezone(UTC))
                step.links += links
                step.in_range += int(_increase(before, after, "in_range") or 0)
                step.expected_in_range += expected
                step.hashed_in_range += hashed
    return [steps[index] for index in sorted(steps)]
