"""Which ranges to move so that dispatchers hold like numbers of URLs, moving little and cutting seldom."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from dispatcher.exchange.rangemap import RangeMap, share_of, shifted, within
from dispatcher.store.keys import Span

_TOLERANCE = 0.05


@dataclass(frozen=True, slots=True)
class Step:
    source: str
    target: str
    span: Span


def _pieces(map: RangeMap, name: str, urls: Mapping[int, int]) -> Iterator[tuple[Span, float]]:
    """A dispatcher's ranges from the top down, cut where the first two bytes change, with their weights."""
    left = dict(urls)
    for span in reversed(map.owned(name)):
        for bucket in range(int.from_bytes(span[1][:2]), int.from_bytes(span[0][:2]) - 1, -1):
            [piece] = within([span], (bucket.to_bytes(2) + bytes(14), bucket.to_bytes(2) + b"\xff" * 14))
            # Hash space weighs a little, so that an empty cluster is split evenly too.
            yield piece, left.pop(bucket, 0) + share_of([piece])


def plan(map: RangeMap, urls: Mapping[str, Mapping[int, int]], sharers: Collection[str], drain: str = "") -> list[Step]:
    """`urls` is each owner's weights by bucket. Owners that are not `sharers` keep what they have, but for `drain`."""
    pieces = {name: list(_pieces(map, name, urls.get(name, {}))) for name in {*sharers, drain}}
    loads = {name: sum(weight for _, weight in own) for name, own in pieces.items()}
    mean = sum(loads.values()) / len(sharers)
    takers = sorted(
        (name for name in sharers if loads[name] < mean * (1 - _TOLERANCE * (not drain))), key=loads.__getitem__
    )
    steps: list[Step] = []
    for source in [drain] if drain else sorted(sharers, key=loads.__getitem__, reverse=True):
        for span, weight in pieces[source]:
            while len(takers) > bool(drain) and loads[takers[0]] >= mean * 0.999:
                del takers[0]
            if not takers:
                return steps
            target, placed = takers[0], span[0] == span[1]
            if not drain and (placed or loads[source] - weight / 2 < mean or loads[target] + weight / 2 > mean * 1.01):
                continue
            loads[source] -= weight
            loads[target] += weight
            last = steps[-1] if steps else None
            if last and (last.source, last.target) == (source, target) and shifted(span[1], 1) == last.span[0]:
                steps[-1] = Step(source, target, (span[0], last.span[1]))
            else:
                steps.append(Step(source, target, span))
    return steps
