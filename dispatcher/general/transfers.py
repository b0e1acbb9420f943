"""The general dispatcher's decisions on the range map: who joins, and when a transfer is committed or rolled back."""

from crawler.wire import peer_pb2 as pb
from dispatcher.exchange.rangemap import RangeMap

BEAT_S = 5  # between heartbeats while nothing moves; new maps are pushed
STALL_S = 25  # over two terms: the source first waits for its leases, and may restart once


class Transfers:
    def __init__(self) -> None:
        self._seen = (0, -1)  # a transfer, and its progress
        self._advanced_at = 0.0
        self.failure = ""

    def on_heartbeat(self, map: RangeMap, beat: pb.HeartbeatRequest, now: float) -> RangeMap | None:
        """The next map, if this calls for one."""
        name = beat.stamp.sender
        if map.provisional:
            return None
        if name not in map.members:
            return map.with_member(name, beat.address)
        if map.transfer and beat.transfer == map.transfer.id:
            if beat.copied or beat.error:
                self.failure = beat.error
                return map.ended(commit=not beat.error)
            self._note(beat.transfer, beat.progress, now)
        elif map.message.members[name].address != beat.address and not beat.address.startswith("unix:"):
            return map.with_member(name, beat.address)
        return None

    def on_tick(self, map: RangeMap, now: float) -> RangeMap | None:
        if not map.transfer:
            return None
        if self._seen[0] != map.transfer.id:
            self._note(map.transfer.id, 0, now)
        if now - self._advanced_at < STALL_S:
            return None
        self.failure = f"it made no progress for {STALL_S} s"
        return map.ended(commit=False)

    def _note(self, transfer: int, progress: int, now: float) -> None:
        if self._seen != (transfer, progress):
            self._seen, self._advanced_at = (transfer, progress), now
