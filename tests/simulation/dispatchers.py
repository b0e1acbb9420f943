"""The real `Node`, `Agreement` and `Transfers` in shells that follow the daemons, `Peers` and `Checkpoints`."""

import zlib
from dataclasses import dataclass

from crawler.base.domains import Suffixes
from crawler.wire import peer_pb2 as pb
from dispatcher.exchange.agreement import Agreement
from dispatcher.exchange.revival import requeue_unstored
from dispatcher.general.transfers import Transfers
from dispatcher.regional.node import Mode, Node
from dispatcher.store.store import Store
from tests.simulation.world import MemoryDisk, Process

GENERAL = "general"
SUFFIXES = Suffixes(zlib.compress(b"test"))


@dataclass
class Machine:
    """What outlasts a dispatcher's process; the checkpoint and the fence outlast the machine too."""

    disk: MemoryDisk
    offset_s: float
    checkpoint: dict | None = None
    fence: pb.Stamp | None = None


class Regional(Process):
    def __init__(self, cluster, name):
        self._cluster, self._machine = cluster, cluster.machines[name]
        super().__init__(cluster.world, name, self._machine.offset_s)
        fresh_id = f"{self.world.random.getrandbits(64):016x}"
        self.node = node = Node(self._machine.disk, cluster.config, name, Mode(), self.clock, fresh_id)
        self._bell, self._map, self._wanted = [], None, node.ledger.commit
        self._jobs = {}
        node.changed = self._changed
        if cluster.config.checkpoints:
            node.checkpointed, node.leases.pauses["fence"] = 0, "looking for a fence"
        self.spawn(self._tick())
        self.spawn(self._beat())

    def _changed(self):
        """Most of the daemon's loops sleep on its bell. To be cheap, each is started here when it has work."""
        node, now = self.node, self.clock()
        node.core.url_log.clear()
        if self._map is not node.agreement.map:
            self._map = node.agreement.map
            self.world.note(self.name, "has epoch", self._map.epoch)
            self._cluster.check_owners()
        for name in self._map.members:
            if name != self.name and name not in self._jobs and node.courier.due_at(name, now) < now + 1:
                self._start(name, self._forward(name))
        if node.has_chores():
            self._start("chores", self._do_chores())
        if (duty := node.moves.duty()) and not (node.moves.copied or node.moves.error):
            self._start("move", self._take_over(duty) if duty.takeover else self._copy())
        if node.checkpointed is not None and max(self._wanted, node.moves.frozen_commit) > node.checkpointed:
            self._start("checkpoint", self._checkpoint())
        self.world.ring(self._bell)

    def _start(self, name, job):
        def run():
            yield from job
            del self._jobs[name]

        if name not in self._jobs:
            self._jobs[name] = None
            self.spawn(run())

    def _tick(self):
        while True:
            for _ in range(int(self._cluster.config.checkpoint_every)):
                self.node.tick()
                self._changed()
                yield 1
            self._wanted = self.node.ledger.commit + 1

    def _do_chores(self):
        while self.node.has_chores():
            self.node.do_chore()
            yield self.world.random.uniform(0, 0.05)

    def _forward(self, name):
        node, relayed = self.node, False
        while (wait_s := node.courier.due_at(name, self.clock()) - self.clock()) < 1:
            if wait_s > 0:
                yield wait_s
                continue
            parcel = node.courier.pack(name, self.clock())
            reply = yield from self.call(*((GENERAL, "relay") if relayed else (name, "deliver")), parcel.request)
            if reply is not None:
                node.delivered(parcel, reply)
            elif not (relayed := not relayed):
                yield 2 if self._cluster.troubled or name not in self._cluster.lost else 20

    def _beat(self):
        node = self.node
        while True:
            if (stamp := (yield from self.call(GENERAL, "heartbeat", node.heartbeat(), 3))) is not None:
                node.agreement.hear(stamp)
            yield 0.5 if node.moves.duty() or node.agreement.map.provisional else 2

    def _copy(self):
        moves = self.node.moves
        while (duty := moves.duty()) and not (duty.takeover or moves.copied):
            if (request := moves.next_copy(self.clock())) is None:
                return
            if (reply := (yield from self.call(duty.target, "copy", request))) is not None:
                moves.settle_copy(request, reply)
            yield 0.01 if reply is not None and reply.accepted else 0.5

    def _checkpoint(self):
        node = self.node
        if "fence" in node.leases.pauses:
            self._check_fence()
            del node.leases.pauses["fence"]
            self._cluster.check_owners()
        node.commit()
        commit, rows = node.ledger.commit, dict(self._machine.disk.rows)
        yield self.world.random.uniform(0.05, 1)
        self._machine.checkpoint = rows
        self.world.note(self.name, "has a checkpoint of commit", commit)
        yield 0.05
        self._check_fence()
        node.checkpointed = commit
        self._changed()

    def _check_fence(self):
        if self._machine.fence:
            self.node.agreement.hear(self._machine.fence)

    def cover(self, commit, within_s):
        self._wanted, until = max(self._wanted, commit), self.clock() + within_s
        self._changed()
        while self.node.checkpointed < commit and self.clock() < until:
            yield self._bell, until - self.clock()
        return self.node.checkpointed >= commit

    def _take_over(self, duty):
        node, cluster, lost = self.node, self._cluster, self._cluster.machines[duty.source]
        began, spans, lost.fence = self.clock(), node.agreement.map.in_transit(), node.agreement.stamp()
        yield self.world.random.uniform(0.05, 2)
        ghost = Store(MemoryDisk(lost.checkpoint))
        for _ in requeue_unstored(ghost, cluster.config, duty.source, spans, cluster.is_stored, began):
            node.moves.progress += 1
        for _ in node.moves.restore(duty.id, ghost, node.courier, node.outbox, began):
            node.commit(sync=False)
            yield 0.02
        node.commit()
        commit = node.ledger.commit
        while not (yield from self.cover(commit, 5)):
            node.moves.progress += 1
        if (still := node.moves.duty()) and still.id == duty.id:
            node.moves.copied = True

    def stop(self):
        def stopping():
            self.node.leases.pauses["stop"], until = "stopping", self.clock() + 3
            while self.node.leases.by_id and self.clock() < until:
                yield self._bell, until - self.clock()
            self.node.close()
            self.world.after(0, self.kill)

        self.spawn(stopping())

    def lease(self, request):
        node, until = self.node, self.clock() + (3 if self.node.leases.by_id else 5)
        while not (reply := node.lease(request)).leases and (now := self.clock()) < until:
            while (at := min(node.leases.next_at(request.pool, now), until)) > now:
                yield self._bell, at - now
                if (now := self.clock()) >= at:
                    break
            else:
                yield 0.001
        return reply

    def report(self, request):
        return self.node.report(request)

    def deliver(self, request):
        return self.node.deliver(request)

    def copy(self, request):
        reply = self.node.copy(request)
        if reply.accepted and request.last and self.node.checkpointed is not None:
            reply.accepted = yield from self.cover(self.node.moves.staged_commit, 5)
        return reply

    def greet(self, stamp):
        self.node.agreement.hear(stamp)
        return self.node.agreement.stamp(stamp)


class General(Process):
    def __init__(self, cluster):
        super().__init__(cluster.world, GENERAL, cluster.world.random.uniform(-1000, 1000))
        self._cluster, self._transfers = cluster, Transfers()
        self._agreement = Agreement(cluster.config, GENERAL, cluster.map, SUFFIXES, self._store)
        self.spawn(self._watch())

    def _store(self, _):
        self._cluster.map = self._agreement.map

    def change(self, map):
        if map is not None:
            moving = map.transfer and (map.transfer.source, map.transfer.target, map.transfer.takeover)
            self.world.note("the map has epoch", map.epoch, "owners", map.owners, "transfer", moving)
            self._agreement.adopt(map)
            for name in map.members:
                self.spawn(self._greet(name))

    def _greet(self, name):
        if (stamp := (yield from self.call(name, "greet", self._agreement.stamp(), 3))) is not None:
            self._agreement.hear(stamp)

    def _watch(self):
        while True:
            yield 1
            self.change(self._transfers.on_tick(self._agreement.map, self.clock()))

    def heartbeat(self, beat):
        self._agreement.hear(beat.stamp)
        transfer = self._agreement.map.transfer
        self.change(self._transfers.on_heartbeat(self._agreement.map, beat, self.clock()))
        if transfer and not (self._agreement.map.transfer or beat.error):
            self._cluster.committed(transfer)
        return self._agreement.stamp(beat.stamp)

    def relay(self, request):
        self._agreement.hear(request.stamp)
        return (yield from self.call(request.to, "deliver", request, 8))
