"""What `orbweave crawl` asks of its dispatchers: an allowance of fetches, and whether they have run dry."""

from crawler.wire import peer_pb2 as pb
from dispatcher.admin.answers import Answers, named, waits_for
from dispatcher.frontier.chores import hosts_in
from dispatcher.regional.node import Node
from dispatcher.store.records import QUEUED

PATIENCE_S = 300


class Steering:
    def __init__(self, node: Node, answers: Answers) -> None:
        self._node, self._answers = node, answers
        self._pages, self._bytes = (node.ledger.counts.get(name, 0) for name in ("pages", "bytes"))
        if not node.mode.daemon:
            node.leases.allowance = self._pages

    def steer(self, request: pb.SteerRequest) -> pb.SteerReply:
        node, leases, ledger, now = self._node, self._node.leases, self._node.ledger, self._node.clock()
        if request.HasField("allowance") and leases.allowance != self._pages + request.allowance:
            leases.allowance = self._pages + request.allowance
            node.changed()
        ready = not node.has_chores() and not any(map(node.courier.untold, node.agreement.map.members))
        due_at = now if leases.schedule.has_ready() else min(leases.schedule.next_at(), leases.addresses.next_at(now))
        waiting = leases.paused_domains or leases.outage.suspected or node.agreement.map.transfer
        reply = pb.SteerReply(
            fetches=int(ledger.counts.get("pages", 0) - self._pages),
            bytes=int(ledger.counts.get("bytes", 0) - self._bytes),
            leased=leases.leased,
            leases=len(leases.by_id),
            wanting=due_at <= now + 0.5,
            busy=bool(not ready or leases.by_id or ledger.outbox or waiting or due_at <= now + PATIENCE_S),
            ready=ready,
            commit=ledger.commit,
            pools=len(leases.pools.names),
            urls=named(ledger.urls),
            counts=ledger.counts,
            paused=self._answers.paused(),
            examples=ledger.examples,
        )
        reply.counts["refreshing"] = bool(ledger.refresh_at)
        if request.finish:
            ledger.refresh_at = 0
            node.commit()
            for hosts in hosts_in(node.core, node.agreement.map.owned(node.name) if QUEUED in ledger.urls else []):
                for key, host in hosts:
                    if queued := host.urls.get(QUEUED):
                        reply.set_aside[waits_for(node, key, host) or "a later retry"] += queued
        return reply
