"""Off-range links, on disk until their owner has committed them and, with checkpoints, until one covers them.

Entries are keyed by their target's point, so a new range map redirects them. The keys waiting for each peer are
also held in memory, up to a bound; past it, and after a restart, they are found by a scan.
"""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

import zstandard

from crawler.base.errors import Code, Refusal
from crawler.wire import peer_pb2 as pb
from dispatcher.frontier.core import Core
from dispatcher.frontier.intake import Lead
from dispatcher.frontier.origins import Site
from dispatcher.store import keys, records
from dispatcher.store.records import Kept
from dispatcher.store.store import Row, encode

BATCH = 3000
_BATCH_BYTES = 1 << 20
_IN_MEMORY = 30_000


def lead_of(link: pb.Link) -> Lead:
    return Lead(link.via, link.depth, link.kind, link.hops, link.redirects, link.flags)


class Outbox:
    def __init__(self, core: Core) -> None:
        self._core, self._store, self._ledger = core, core.store, core.ledger
        self._compress = zstandard.ZstdCompressor(level=3).compress
        self._decompressor = zstandard.ZstdDecompressor()
        self.kept: defaultdict[str, deque[tuple[bytes, Kept]]] = defaultdict(deque)  # without their links
        for key, value in self._store.rows(*keys.under(keys.KEPT)):
            kept = records.decode(value, Kept)
            self.kept[key[1:-7].decode()].append((key, Kept(kept.epoch, kept.incarnation, kept.commit, b"")))
        self.regroup()

    def regroup(self) -> None:
        """The map has changed."""
        self._waiting: defaultdict[str, dict[bytes, None]] = defaultdict(dict)
        self._scans: dict[str, Iterator[list[Row]]] = {}
        self._unscanned = set(self._core.agreement.map.owners) if self._ledger.outbox else set()

    def add(self, site: Site, url: str, lead: Lead, rank: int, again: bool) -> bool:
        """False if the URL has been here before and mattered as much, unless it is to go `again`."""
        name, store = site.point + url.encode(), self._store
        sent = store.get(keys.SENT + name)
        if sent is None or int(sent) > rank:
            store.pending[keys.SENT + name] = b"%d" % rank
        elif not again or (int(sent) < rank and store.get(keys.OUTBOX + name)):
            return False
        batch = pb.LinkBatch()
        batch.links.add(
            url=url, via=lead.via, depth=lead.depth, kind=lead.kind, hops=lead.hops, redirects=lead.redirects,
            flags=lead.flags,
        )  # fmt: skip
        key = keys.OUTBOX + name
        self._ledger.outbox += store.get(key) is None
        store.pending[key] = batch.SerializeToString()
        if peer := self._core.agreement.map.worker(site.point):
            if len(waiting := self._waiting[peer]) < _IN_MEMORY:
                waiting[key] = None
            else:
                self._unscanned.add(peer)
        return sent is None

    def backlog(self, peer: str) -> int:
        """How many links wait for a peer, or a full batch if only a scan can tell."""
        return BATCH if peer in self._unscanned or peer in self._scans else len(self._waiting.get(peer, ()))

    def next_for(self, peer: str) -> list[Row]:
        waiting = self._waiting[peer]
        if len(waiting) < BATCH:
            self._refill(peer, waiting)
        rows, size = [], 0
        for key in list(itertools.islice(waiting, BATCH)):
            if (value := self._store.get(key)) is None:
                del waiting[key]
                continue
            rows.append((key, value))
            if (size := size + len(value)) > _BATCH_BYTES:
                break
        return sorted(rows)  # by domain, which compresses best

    def _refill(self, peer: str, waiting: dict[bytes, None]) -> None:
        if peer in self._unscanned and peer not in self._scans:
            self._unscanned.remove(peer)
            spans = self._core.agreement.map.worked(peer)
            slices = (self._store.slices(*keys.bounds(keys.OUTBOX, span), BATCH) for span in spans)
            self._scans[peer] = itertools.chain.from_iterable(slices)
        if peer in self._scans:
            if rows := next(self._scans[peer], None):
                waiting.update(dict.fromkeys(key for key, _ in rows))
            else:
                del self._scans[peer]

    def pack(self, rows: list[Row]) -> bytes:
        return self._compress(b"".join(value for _, value in rows))  # LinkBatches merge when joined

    def unpack(self, batch: bytes) -> Sequence[pb.Link]:
        if not 0 <= zstandard.frame_content_size(batch) <= 4 * _BATCH_BYTES:
            raise Refusal(Code.RESOURCE_EXHAUSTED, "a batch of links unpacks to over 4 MiB")
        return pb.LinkBatch.FromString(self._decompressor.decompress(batch)).links

    def remove(self, peer: str, rows: list[Row]) -> None:
        """The peer has these. An entry that has changed since stays."""
        waiting = self._waiting[peer]
        for key, value in rows:
            if self._store.get(key) == value:
                self._store.pending[key] = None
                self._ledger.outbox -= 1
                waiting.pop(key, None)

    def keep(self, peer: str, kept: Kept) -> None:
        key = keys.KEPT + peer.encode() + b"\0" + self._ledger.commit.to_bytes(6)
        self._store.pending[key] = encode(kept)
        self.kept[peer].append((key, Kept(kept.epoch, kept.incarnation, kept.commit, b"")))

    def release(self, peer: str, reply: pb.DeliverReply | None) -> list[bytes]:
        """Drop the batches that the peer's checkpoint covers. Returns those that were lost with its store."""
        queue, lost = self.kept[peer], []
        map = self._core.agreement.map
        lost_epoch = map.lost_epoch(peer) if peer in map.owners else map.epoch + 1  # it may never answer again
        while queue:
            key, kept = queue[0]
            if kept.epoch < lost_epoch or (reply and reply.incarnation != kept.incarnation):
                lost.append(records.decode(self._store.get(key) or b"", Kept).links)
            elif reply is None or (reply.HasField("checkpointed") and reply.checkpointed < kept.commit):
                break
            self._store.pending[key] = None
            queue.popleft()
        return lost
