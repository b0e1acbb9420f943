"""How nodes come to hold one range map and one suffix list: by the stamp on every message."""

from collections.abc import Callable

from crawler.base.domains import Suffixes
from crawler.base.errors import Code, Refusal
from crawler.base.settings import Config
from crawler.wire import peer_pb2 as pb
from dispatcher.exchange.rangemap import RangeMap


def check_cluster(ours: str, theirs: str) -> None:
    if ours != theirs:
        raise Refusal(Code.FAILED_PRECONDITION, f"the clusters differ: {ours!r} here, {theirs[:50]!r} there")


class Agreement:
    def __init__(
        self, config: Config, name: str, map: RangeMap, suffixes: Suffixes, changed: Callable[[RangeMap], None]
    ) -> None:
        """`changed` is given the old map once the new one is in place, and must make the change durable."""
        self.config, self.name, self.map, self.suffixes, self._changed = config, name, map, suffixes, changed

    def address(self, name: str) -> str:
        """Our own configuration knows best; the map knows those who joined later."""
        if name in self.config.dispatchers:
            return self.config.dispatchers[name].address
        if name not in self.map.message.members:
            raise Refusal(Code.NOT_FOUND, f"no dispatcher is named {name[:50]!r}")
        return self.map.message.members[name].address

    def stamp(self, other: pb.Stamp | None = None) -> pb.Stamp:
        """Ours, for a node whose last stamp was `other`."""
        stamp = pb.Stamp(
            cluster=self.config.cluster, sender=self.name, epoch=self.map.epoch, suffix_digest=self.suffixes.digest
        )
        if other is None or other.epoch <= 0 or other.epoch < self.map.epoch:
            stamp.map.CopyFrom(self.map.message)
        if other is not None and other.suffix_digest != stamp.suffix_digest:
            stamp.suffixes = self.suffixes.packed
        return stamp

    def hear(self, stamp: pb.Stamp) -> bool:
        """Take in another node's stamp. True if both now work by the same map."""
        check_cluster(self.config.cluster, stamp.cluster)
        same_list = stamp.suffix_digest == self.suffixes.digest
        if stamp.HasField("map"):
            ours, theirs = (self.map.epoch, not self.map.provisional), (stamp.epoch, not stamp.map.provisional)
            if theirs > ours and (same_list or stamp.suffixes):
                self.suffixes = self.suffixes if same_list else Suffixes(stamp.suffixes)
                self.adopt(RangeMap(stamp.map))
            elif theirs == ours and stamp.map.ranges != self.map.message.ranges:
                raise Refusal(
                    Code.FAILED_PRECONDITION,
                    f"{stamp.sender} and {self.name} have different range maps at epoch {stamp.epoch}; "
                    "a new cluster needs the same [dispatchers], in the same order, on every node",
                )
            elif theirs == ours and self.map.provisional:
                self.adopt(self.map.confirmed())
            if stamp.map.provisional:
                return False
        return stamp.epoch == self.map.epoch and stamp.suffix_digest == self.suffixes.digest

    def adopt(self, map: RangeMap) -> None:
        old, self.map = self.map, map
        self._changed(old)
