"""Which ranges to move so that dispatchers hold like numbers of URLs, moving little and cutting seldom."""

import bisect
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from dispatcher.exchange.rangemap import RangeMap, shifted
from dispatcher.store.keys import Span

_TOLERANCE = 0.05
_EVEN = dict.fromkeys(range(0, 1 << 16, 64), 1)  # an empty cluster is split by hash space


@dataclass(frozen=True, slots=True)
class Step:
    """What moves is all that `source` owns in `span`."""

    source: str
    target: str
    span: Span


def _pieces(map: RangeMap, name: str, urls: Mapping[int, int]) -> Iterator[tuple[Span, int]]:
    """A dispatcher's ranges from the top down, cut below each bucket that holds URLs, with their weights."""
    buckets, left = sorted(bucket for bucket, number in urls.items() if number), dict(urls)
    for first, last in reversed(map.owned(name)):
        low, high = int.from_bytes(first[:2]), int.from_bytes(last[:2])
        inside = buckets[bisect.bisect_left(buckets, low) : bisect.bisect_right(buckets, high)]
        for bucket in reversed(inside[1:]):
            yield (start := bucket.to_bytes(2) + bytes(14), last), left.pop(bucket, 0)
            last = shifted(start, -1)
        yield (first, last), left.pop(inside[0], 0) if inside else 0


def plan(map: RangeMap, urls: Mapping[str, Mapping[int, int]], sharers: Collection[str], drain: str = "") -> list[Step]:
    """`urls` is each owner's weights by the first two bytes of the point. Only `sharers` and `drain` take part."""
    empty = not any(any(own.values()) for own in urls.values())
    pieces = {name: list(_pieces(map, name, _EVEN if empty else urls.get(name, {}))) for name in {*sharers, drain}}
    loads = {name: sum(weight for _, weight in own) for name, own in pieces.items()}
    mean = sum(loads.values()) / len(sharers)
    slack = mean * _TOLERANCE
    by_load = sorted(sorted(sharers), key=loads.__getitem__)
    if not drain and mean - loads[by_load[0]] <= slack >= loads[by_load[-1]] - mean:
        return []
    takers = [name for name in by_load if drain or loads[name] < mean]
    steps: list[Step] = []
    for source in [drain] if drain else [name for name in reversed(by_load) if name not in takers]:
        previous = ""  # who took the piece above
        for span, weight in pieces[source]:
            while (
                len(takers) > 1 and loads[takers[0]] + weight / 2 > mean and (drain or loads[takers[0]] > mean - slack)
            ):
                del takers[0]
            target = takers[0]
            if not drain:
                fits = loads[target] + weight / 2 <= mean and loads[source] - weight / 2 >= mean
                if not fits and (loads[source] <= mean + slack or loads[target] > mean - slack):
                    break
                # A placed domain stays, and so does a giant that would only trade one imbalance for another.
                if not fits or span[0] == span[1] or not 0 < weight < (loads[source] - loads[target]) * 0.9:
                    previous = ""
                    continue
            loads[source] -= weight
            loads[target] += weight
            last = steps.pop().span[1] if previous == target else span[1]
            steps.append(Step(source, target, (span[0], last)))
            previous = target
    return steps
