"""A regional dispatcher's calls to other nodes: links to each peer, heartbeats, and the copy of a moving range."""

import math
import time

import trio

from crawler.base.errors import Code, Refusal
from crawler.base.logs import Trouble
from crawler.wire import peer_pb2 as pb
from crawler.wire.bridge import Channels
from dispatcher.general.transfers import BEAT_S
from dispatcher.regional.bell import Bell
from dispatcher.regional.node import Node

_RELAY_S = 5  # once a peer is out of reach, it is tried directly again this often
_COPY_DUTY = 0.5  # the share of the time that a move may take from crawling


class Peers:
    def __init__(self, node: Node, channels: Channels, bell: Bell) -> None:
        self._node, self._channels, self._bell = node, channels, bell
        self.elected = ""  # the address of the general dispatcher that etcd names
        self._served: set[str] = set()
        self._new_map = Bell()

    @property
    def general(self) -> str:
        configured = self._node.agreement.config.general
        return self.elected or (configured.address if configured else "")

    def map_changed(self) -> None:
        self._new_map.ring()

    async def run(self) -> None:
        agreement = self._node.agreement
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._beat)
            nursery.start_soon(self._copy)
            while True:
                for name in set(agreement.map.members) - self._served - {agreement.name}:
                    self._served.add(name)
                    nursery.start_soon(self._forward, name)
                await self._new_map.wait(math.inf)

    async def _forward(self, name: str) -> None:
        node, trouble, relay_until = self._node, Trouble("peer_unreachable", peer=name), 0.0
        failures = 0
        while name in node.agreement.map.members:
            now = node.clock()
            if (wait_s := node.courier.due_at(name, now) - now) > 0:
                await (trio.sleep(wait_s) if wait_s < 0.2 else self._bell.wait(min(wait_s, 5)))
                continue
            parcel, relayed = node.courier.pack(name, now), now < relay_until
            try:
                address, method = (
                    (self.general, "General/Relay") if relayed else (node.agreement.address(name), "Peer/Deliver")
                )
                node.delivered(parcel, await self._channels.call(address, method, parcel.request, pb.DeliverReply))
            except Refusal as refusal:
                if not relayed:
                    trouble.note(refusal)
                failures += 1
                absent = refusal.code in (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED)
                relay_until = node.clock() + _RELAY_S if absent and self.general and not relayed else 0
                await trio.sleep(0 if relay_until else min(0.05 * failures, 2))
            else:
                failures = 0
                if not relayed:
                    trouble.clear()
        self._served.remove(name)

    async def _beat(self) -> None:
        node, trouble = self._node, Trouble("general_unreachable")
        while True:
            rest_s: float = BEAT_S
            try:
                if self.general:
                    beat, wait = node.heartbeat(), not node.mode.daemon  # a crawl's parent starts to serve last
                    call = self._channels.call(self.general, "General/Heartbeat", beat, pb.Stamp, 3, wait=wait)
                    node.agreement.hear(await call)
                    trouble.clear()
            except Refusal as refusal:
                trouble.note(refusal)
                rest_s = 1
            await self._new_map.wait(0.2 if node.moves.duty() or node.agreement.map.provisional else rest_s)

    async def _copy(self) -> None:
        node, moves, trouble = self._node, self._node.moves, Trouble("move_stalled")
        while True:
            duty, began = moves.duty(), time.monotonic()
            if not duty or duty.takeover or moves.copied or (request := moves.next_copy(node.clock())) is None:
                await self._bell.wait(5)
                continue
            try:
                reply = await self._channels.call(
                    node.agreement.address(duty.target), "Peer/Copy", request, pb.CopyReply
                )
                moves.settle_copy(request, reply)
            except Refusal as refusal:
                trouble.note(refusal)
                await trio.sleep(0.5)
                continue
            trouble.clear()
            busy_s = min(time.monotonic() - began, 0.2) if node.leases.by_id else 0
            await trio.sleep(busy_s * (1 / _COPY_DUTY - 1) if reply.accepted else 0.1)
