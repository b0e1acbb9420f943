"""The range map: which dispatcher owns which points. A map never changes; the next one has a higher epoch."""

import bisect
from collections.abc import Iterable

from crawler.base.errors import UserError
from crawler.base.settings import Config
from crawler.wire import peer_pb2 as pb
from dispatcher.store.keys import EVERYTHING, LAST_POINT, Span

POINTS = 1 << 128


def shifted(point: bytes, by: int) -> bytes:
    return (int.from_bytes(point) + by).to_bytes(16)


def share_of(spans: Iterable[Span]) -> float:
    return sum(int.from_bytes(last) - int.from_bytes(first) + 1 for first, last in spans) / POINTS


def within(spans: Iterable[Span], window: Span) -> list[Span]:
    cut = ((max(first, window[0]), min(last, window[1])) for first, last in spans)
    return [(first, last) for first, last in cut if first <= last]


def without(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    rest = list(spans)
    for start, end in holes:
        pieces = []
        for first, last in rest:
            if first < start:
                pieces.append((first, min(last, shifted(start, -1))))
            if last > end:
                pieces.append((max(first, shifted(end, 1)), last))
        rest = pieces
    return rest


def hex_span(span: Span) -> tuple[str, str]:
    """The shortest prefixes that MoveRange pads back to this span."""
    return span[0].hex().rstrip("0").ljust(2, "0"), span[1].hex().rstrip("f").ljust(2, "f")


class RangeMap:
    def __init__(self, message: pb.RangeMap) -> None:
        self.message, self.epoch, self.provisional = message, message.epoch, message.provisional
        self._firsts = [part.first for part in message.ranges]
        self._owners = [part.owner for part in message.ranges]
        lasts = [shifted(first, -1) for first in self._firsts[1:]] + [LAST_POINT]
        self.ranges = list(zip(zip(self._firsts, lasts, strict=True), self._owners, strict=True))
        self.owners = sorted(set(self._owners))
        self.members = sorted(message.members)
        self.transfer = message.transfer if message.HasField("transfer") else None
        self._moving = (message.transfer.source, message.transfer.first, message.transfer.last)

    @classmethod
    def founding(cls, config: Config, *, provisional: bool) -> "RangeMap":
        names = [name for name, node in config.dispatchers.items() if not node.standby]
        if not names:
            raise UserError("the configuration needs a [dispatchers.NAME] that is not a standby")
        ranges = [pb.Range(first=(-(-i * POINTS // len(names))).to_bytes(16), owner=n) for i, n in enumerate(names)]
        members = {name: pb.Member(address=node.address) for name, node in config.dispatchers.items()}
        return cls(pb.RangeMap(provisional=provisional, ranges=ranges, members=members))

    def owner(self, point: bytes) -> str:
        return self._owners[bisect.bisect_right(self._firsts, point) - 1]

    def worker(self, point: bytes) -> str:
        """The owner, or "" where nobody may work for now."""
        owner, (source, first, last) = self.owner(point), self._moving
        return "" if self.provisional or (owner == source and first <= point <= last) else owner

    def owned(self, name: str) -> list[Span]:
        return [] if self.provisional else [span for span, owner in self.ranges if owner == name]

    def in_transit(self) -> list[Span]:
        source, first, last = self._moving
        return within(self.owned(source), (first, last))

    def worked(self, name: str) -> list[Span]:
        return without(self.owned(name), self.in_transit())

    def lost_epoch(self, name: str) -> int:
        return self.message.members[name].lost_epoch if name in self.message.members else 0

    def _copy(self, step: int = 1) -> pb.RangeMap:
        message = pb.RangeMap()
        message.CopyFrom(self.message)
        message.epoch += step
        return message

    def confirmed(self) -> "RangeMap":
        message = self._copy(0)
        message.provisional = False
        return RangeMap(message)

    def with_member(self, name: str, address: str | None) -> "RangeMap":
        message = self._copy()
        if address is None:
            del message.members[name]
        else:
            message.members[name].address = address
        return RangeMap(message)

    def begun(self, source: str, target: str, span: Span = EVERYTHING, *, takeover: bool = False) -> "RangeMap":
        message = self._copy()
        message.transfer.CopyFrom(
            pb.Transfer(id=message.epoch, source=source, target=target, first=span[0], last=span[1], takeover=takeover)
        )
        if takeover:
            message.members[source].lost_epoch = message.epoch
        return RangeMap(message)

    def ended(self, *, commit: bool) -> "RangeMap":
        message, moved = self._copy(), self.in_transit() if commit else []
        parts = [(first, message.transfer.target) for first, _ in moved]
        parts += [(first, owner) for span, owner in self.ranges for first, _ in without([span], moved)]
        message.ClearField("transfer")
        message.ClearField("ranges")
        for first, owner in sorted(parts):
            if not message.ranges or message.ranges[-1].owner != owner:
                message.ranges.add(first=first, owner=owner)
        return RangeMap(message)
