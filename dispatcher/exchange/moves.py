"""A dispatcher's part in a transfer.

The general dispatcher begins one with a map in which the part is in transit. The source takes back its leases and
copies the part, which nobody changes meanwhile, into the target's store, where it lies unused. Once the source says
so, the general dispatcher gives the part to the target; if anyone stalls, it gives it back. Whoever then holds keys
that it does not own deletes them. Each step can be repeated, so a crash only restarts the copy.

With checkpoints, the source takes one before it copies. The links of the pages that leave stay behind in its outbox;
and a store made from that checkpoint knows of the transfer, and fails it rather than mix its keys with the first copy.
"""

from collections.abc import Callable, Iterable, Iterator

from crawler.wire import peer_pb2 as pb
from dispatcher.exchange.courier import Courier
from dispatcher.exchange.facts import Facts
from dispatcher.exchange.outbox import Outbox
from dispatcher.exchange.rangemap import without
from dispatcher.frontier.core import Chore, Core
from dispatcher.frontier.leases import TERM_S, Leases
from dispatcher.store import keys, records
from dispatcher.store.store import Row, Store, encode

_CHUNK, _CHUNK_BYTES = 3000, 2 << 20


def _chunks(store: Store, spans: list[keys.Span]) -> Iterator[list[Row]]:
    for span in spans:
        for kind in keys.MOVING:
            for rows in store.slices(*keys.bounds(kind, span), 16 if kind == keys.ROBOTS else _CHUNK):
                start = size = 0
                for end, (key, value) in enumerate(rows):
                    if (size := size + len(key) + len(value)) > _CHUNK_BYTES:
                        yield rows[start:end]
                        start, size = end, len(key) + len(value)
                yield rows[start:]


class Moves:
    def __init__(self, core: Core, leases: Leases, facts: Facts, is_safe: Callable[[int], bool]) -> None:
        """`is_safe` says whether a commit would outlast the machine, as far as anything does."""
        self._core, self._leases, self._facts, self._is_safe = core, leases, facts, is_safe
        self._sweep: Chore | None = None
        self._transfer = 0
        self._restart()

    def _restart(self) -> None:
        self.progress, self.error = 0, ""
        self.frozen_commit = 0  # the source's commit from which the part changes no more
        self.staged_commit = 0  # the target's commit that holds all it has been sent; a copy may begin again
        self._deserted_at = 0.0  # when pools that a lost or crashed dispatcher left behind have surely stopped
        self._rewind()

    def _rewind(self) -> None:
        self.copied, self._target_incarnation = False, ""
        self._chunks = _chunks(self._core.store, self._core.agreement.map.in_transit())
        self._chunk: list[Row] | None = None

    def map_changed(self) -> None:
        core, agreement = self._core, self._core.agreement
        transfer = agreement.map.transfer
        if (transfer.id if transfer else 0) != self._transfer:
            self._transfer = transfer.id if transfer else 0
            self._restart()
        ours = agreement.map.owned(agreement.name)
        if transfer and core.ledger.staging == transfer.id:
            ours = ours + agreement.map.in_transit()
        self._sweep = self._delete(without([keys.EVERYTHING], ours))

    def _delete(self, spans: list[keys.Span]) -> Chore:
        for rows in _chunks(self._core.store, spans):
            self._core.store.pending.update(dict.fromkeys(key for key, _ in rows))
            yield

    @property
    def sweeping(self) -> bool:
        return self._sweep is not None

    def sweep(self) -> None:
        if self._sweep and next(self._sweep, True):
            self._sweep = None

    def duty(self) -> pb.Transfer | None:
        """The transfer that this dispatcher drives: as its source or, in a takeover, as its target."""
        transfer = self._core.agreement.map.transfer
        driver = transfer and (transfer.target if transfer.takeover else transfer.source)
        return transfer if driver == self._core.agreement.name else None

    def freeze(self) -> bool:
        """Called with each commit. True for the first one with no lease out in the part that is leaving."""
        duty = self._transfer and not self.frozen_commit and self.duty()
        if not duty or duty.takeover or not all(map(self._core.works, self._leases.by_host)):
            return False
        self.frozen_commit, self._deserted_at = self._core.ledger.commit, self._core.ledger.quiet_until
        if duty.id <= int(self._core.store.get(keys.REVIVED) or 0):
            self.error = f"{duty.source} was restored from its checkpoint meanwhile"
        return True

    def tell(self, beat: pb.HeartbeatRequest, now: float) -> None:
        """Say how our duty is going. It is done only once the general dispatcher may safely commit it."""
        if not (duty := self.duty()):
            return
        # Hosts that were found after the checkpoint have no record that could make them rest.
        early = now < self._deserted_at + min(self._core.settings.delay, TERM_S)
        self.progress += early
        beat.transfer, beat.progress, beat.error = duty.id, self.progress, self.error
        beat.copied = self.copied and not early
        if beat.copied:
            self._core.ledger.quiet_until = max(self._core.ledger.quiet_until, self._deserted_at)

    def next_copy(self, now: float) -> pb.CopyRequest | None:
        """None while a lease is still out, or the checkpoint is not yet taken."""
        core = self._core
        if self.error or not (self.frozen_commit and self._is_safe(self.frozen_commit)):
            return None
        if self._chunk is None:
            self._chunk = next(self._chunks, [])
        request = pb.CopyRequest(
            stamp=core.agreement.stamp(), transfer=self._transfer, last=not self._chunk, known=self._facts.known
        )
        request.keys.extend(key for key, _ in self._chunk)
        request.values.extend(self._leaving(key, value, now) for key, value in self._chunk)
        return request

    def _leaving(self, key: bytes, value: bytes, now: float) -> bytes:
        """A host's rest travels as a time from now, since clocks differ."""
        if key[:1] != keys.HOST:
            return value
        host = records.decode_host(value)
        host.ready_at = self._core.ready_at(key[1:], host) - now
        host.last_at -= now
        return encode(host)

    def settle_copy(self, request: pb.CopyRequest, reply: pb.CopyReply) -> None:
        self._core.agreement.hear(reply.stamp)
        if request.transfer != self._transfer:
            return
        self.progress += 1
        if not reply.accepted:
            return
        if self._target_incarnation not in ("", reply.incarnation):
            self._rewind()
        else:
            self._target_incarnation, self._chunk, self.copied = reply.incarnation, None, request.last

    def _may_stage(self, transfer: int) -> bool:
        """Old keys in the incoming part must be gone before new ones arrive."""
        ledger = self._core.ledger
        if transfer != self._transfer or (ledger.staging != transfer and self.sweeping):
            return False
        ledger.staging = transfer
        return True

    def receive_copy(self, request: pb.CopyRequest, now: float) -> pb.CopyReply:
        core = self._core
        agreed = core.agreement.hear(request.stamp)
        accepted = agreed and self._facts.covers(request.known) and self._may_stage(request.transfer)
        if accepted and (request.keys or not self.staged_commit):
            self.staged_commit = core.ledger.commit + 1
            self._stage(zip(request.keys, request.values, strict=True), lambda at: at + now)
        stamp = core.agreement.stamp(request.stamp)
        return pb.CopyReply(stamp=stamp, accepted=accepted, incarnation=core.ledger.incarnation)

    def _stage(self, rows: Iterable[Row], arriving: Callable[[float], float]) -> None:
        for key, value in rows:
            if key[:1] == keys.HOST:
                host = records.decode_host(value)
                host.ready_at, host.last_at = arriving(host.ready_at), arriving(host.last_at)
                value = encode(host)
            self._core.store.pending[key] = value

    def restore(self, transfer: int, ghost: Store, courier: Courier, outbox: Outbox, now: float) -> Chore:
        """Take over from a copy of the lost dispatcher's store. Stops early if the transfer ends."""
        spans = self._core.agreement.map.in_transit()
        if transfer != self._transfer:
            return
        self._deserted_at = now + TERM_S

        def steps() -> Chore:
            while not self._may_stage(transfer):
                yield
            yield from self._delete(spans)  # an attempt that a crash cut short may have queued other URLs
            for rows in ghost.slices(*keys.under(keys.FACT)):
                self._facts.learn(pb.Fact.FromString(value) for _, value in rows)
                yield
            for rows in _chunks(ghost, spans):
                self._stage(rows, lambda at: max(at, self._deserted_at))
                yield
            for rows in ghost.slices(*keys.under(keys.OUTBOX), 200):
                courier.send_again(outbox.pack(rows), now)
                yield
            for _, value in ghost.rows(*keys.under(keys.KEPT)):
                courier.send_again(records.decode(value, records.Kept).links, now)
                yield

        for _ in steps():
            self.progress += 1
            yield
            if transfer != self._transfer:
                return
