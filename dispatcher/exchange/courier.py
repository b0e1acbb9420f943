"""Both ends of Deliver: what goes to a peer next, what its answer settles, and what a peer brings."""

import math
from dataclasses import dataclass, field

from crawler.wire import peer_pb2 as pb
from dispatcher.exchange.facts import Facts
from dispatcher.exchange.links import Links
from dispatcher.exchange.outbox import BATCH, Outbox, lead_of
from dispatcher.frontier.addresses import Addresses
from dispatcher.frontier.core import Core
from dispatcher.store.records import QUEUED, Kept
from dispatcher.store.store import Row

LINGER_S = 0.2
# Links gather for this long for each peer, so a dispatcher makes few calls however many there are. One that has
# little left to fetch has time for calls, and the crawl may be waiting for them.
_BUSY_LINGER_S, _IDLE_LINGER_S, _MAX_LINGER_S, _BUSY_URLS = 0.5, 0.05, 3, 100
_ASK_S = 2


@dataclass(slots=True)
class _Peer:
    stamp: pb.Stamp | None = None
    facts: dict[str, int] = field(default_factory=dict)
    sent_at: float = -math.inf
    asked_at: float = -math.inf


@dataclass(frozen=True, slots=True)
class Parcel:
    request: pb.DeliverRequest
    rows: list[Row]
    sent_at: float


class Courier:
    def __init__(self, core: Core, outbox: Outbox, facts: Facts, links: Links, addresses: Addresses) -> None:
        self._core, self._outbox, self._facts, self._links, self._addresses = core, outbox, facts, links, addresses
        self._peers: dict[str, _Peer] = {}

    def _peer(self, name: str) -> _Peer:
        return self._peers.setdefault(name, _Peer())

    def untold(self, name: str) -> int:
        """How many facts a peer is not known to have."""
        return 0 if name == self._core.agreement.name else self._facts.lacking(self._peer(name).facts)

    def due_at(self, name: str, now: float) -> float:
        peer, backlog, map = self._peer(name), self._outbox.backlog(name), self._core.agreement.map
        if name == self._core.agreement.name:
            return now if backlog else math.inf
        if peer.stamp is None or backlog >= BATCH or self.untold(name):
            return now
        if peer.stamp.epoch != map.epoch or map.provisional:
            return peer.sent_at + LINGER_S
        if backlog:
            linger_s = _BUSY_LINGER_S if self._core.ledger.urls.get(QUEUED, 0) > _BUSY_URLS else _IDLE_LINGER_S
            return peer.sent_at + min(linger_s * (len(map.members) - 1), _MAX_LINGER_S)
        return peer.asked_at + _ASK_S if self._outbox.kept[name] or self._addresses.wanted(now) else math.inf

    def pack(self, name: str, now: float) -> Parcel:
        peer = self._peer(name)
        request = pb.DeliverRequest(stamp=self._core.agreement.stamp(peer.stamp), to=name, known=self._facts.known)
        peer.sent_at = now
        if now >= peer.asked_at + _ASK_S:
            peer.asked_at = now
            request.borrow.extend(self._addresses.wanted(now))
        if peer.stamp is None:
            return Parcel(request, [], now)
        request.facts.extend(self._facts.next_for(peer.facts))
        rows = self._outbox.next_for(name) if len(request.facts) >= self.untold(name) else []
        if rows:
            request.links = self._outbox.pack(rows)
        return Parcel(request, rows, now)

    def settle(self, parcel: Parcel, reply: pb.DeliverReply) -> None:
        core, request, name = self._core, parcel.request, parcel.request.to
        core.agreement.hear(reply.stamp)
        peer = self._peer(name)
        peer.stamp, peer.facts = reply.stamp, dict(reply.known)
        self._addresses.borrow(name, reply.lent, parcel.sent_at)
        if reply.accepted and parcel.rows:
            self._outbox.remove(name, parcel.rows)
            if reply.HasField("checkpointed"):
                self._outbox.keep(name, Kept(request.stamp.epoch, reply.incarnation, reply.commit, request.links))
            if found := [link.url for link in self._outbox.unpack(request.links) if link.via]:  # seeds are not links
                core.count(f"peer.{name}.forwarded", len(found))
                core.count(f"peer.{name}.forwarded_bytes", round(len(request.links) * len(found) / len(parcel.rows)))
                core.count("forwarded_plain_bytes", sum(map(len, found)))
        self.release(name, reply, parcel.sent_at)

    def release(self, name: str, reply: pb.DeliverReply | None, now: float) -> None:
        for batch in self._outbox.release(name, reply):
            self.send_again(batch, now)

    def send_again(self, batch: bytes, now: float) -> None:
        for link in self._outbox.unpack(batch):
            self._links.route(self._core.sites.of(link.url), link.url, lead_of(link), now)

    def take_own(self, now: float) -> None:
        """Take in the entries of our own outbox whose range has become ours."""
        name = self._core.agreement.name
        if rows := self._outbox.next_for(name):
            self._outbox.remove(name, rows)
            self.send_again(self._outbox.pack(rows), now)

    def receive(self, request: pb.DeliverRequest, now: float) -> pb.DeliverReply:
        """Links sent by another map, or ahead of the facts they rely on, are refused; the sender tries again."""
        agreement, sender = self._core.agreement, request.stamp.sender
        agreed = agreement.hear(request.stamp)
        if agreed:
            self._facts.learn(request.facts)
        self._peer(sender).facts = dict(request.known)
        accepted = agreed and self._facts.covers(request.known)
        if accepted and request.links:
            self._links.receive(request.links, now)
        return pb.DeliverReply(
            stamp=agreement.stamp(request.stamp),
            accepted=accepted,
            known=self._facts.known,
            incarnation=self._core.ledger.incarnation,
            lent=self._addresses.lend(sender, request.borrow, now),
        )
