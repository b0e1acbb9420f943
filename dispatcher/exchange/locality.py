"""The locality counters. They live in the ledger, so they commit with the work that they count."""

import heapq
from collections.abc import Mapping

from dispatcher.frontier.scope import OUT_OF_SCOPE
from dispatcher.store.records import Ledger

_LEAKS_KEPT, _LEAKS_LOGGED = 500, 20
_PLAIN = ("pages", "same_domain", "link_bytes", "off_range_bytes", "forwarded_plain_bytes")


def add_counts(counts: dict[str, float], *changes: tuple[str, float]) -> None:
    for name, by in changes:
        counts[name] = counts.get(name, 0) + by


def commit_counts(ledger: Ledger, counts: Mapping[str, float]) -> None:
    totals, leaks = ledger.counts, ledger.leaks
    for name, by in counts.items():
        if name.startswith("leak."):
            leaks[name[5:]] = leaks.get(name[5:], 0) + by
        else:
            totals[name] = totals.get(name, 0) + by
    if len(leaks) > 2 * _LEAKS_KEPT:
        ledger.leaks = dict(heapq.nlargest(_LEAKS_KEPT, leaks.items(), key=lambda leak: leak[1]))


def _grouped(counts: Mapping[str, float], group: str) -> dict[str, dict[str, int]]:
    grouped: dict[str, dict[str, int]] = {}
    for name, value in counts.items():
        if name.startswith(group):
            member, _, field = name.removeprefix(group).partition(".")
            grouped.setdefault(member, {})[field] = int(value)
    return grouped


def totals(ledger: Ledger) -> dict[str, int]:
    counts = ledger.counts
    kinds, peers = _grouped(counts, "kind.").values(), _grouped(counts, "peer.").values()
    links, off_range = sum(kind["links"] for kind in kinds), sum(kind["off_range"] for kind in kinds)
    return {
        **{name: int(counts.get(name, 0)) for name in _PLAIN},
        "links": links,
        "in_range": links - off_range,
        "off_range": off_range,
        **{name: sum(peer.get(name, 0) for peer in peers) for name in ("forwarded", "forwarded_bytes")},
        "out_of_scope": int(counts.get(f"links.{OUT_OF_SCOPE}", 0)),
    }


def ratio(in_range: int, links: int) -> float:
    return round(in_range / links, 4) if links else 1.0


def line(ledger: Ledger) -> dict[str, object]:
    """The counts of a line of the locality log."""
    sums, leaks = totals(ledger), heapq.nlargest(_LEAKS_LOGGED, ledger.leaks.items(), key=lambda leak: leak[1])
    return {
        **sums,
        "ratio": ratio(sums["in_range"], sums["links"]),
        **{name: round(ledger.counts.get(name, 0), 2) for name in ("expected_in_range", "hashed_in_range")},
        "peers": _grouped(ledger.counts, "peer."),
        "kinds": _grouped(ledger.counts, "kind."),
        "leaks": [[*pair.split(" "), int(number)] for pair, number in leaks],
    }
