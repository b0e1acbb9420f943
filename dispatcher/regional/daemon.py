"""The regional dispatcher as a process: a `Node` on LevelDB, behind gRPC. All of it runs on trio's one thread."""

import contextlib
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import trio

from crawler.base import process
from crawler.base.errors import Code, Refusal, UserError
from crawler.base.logs import LogFile, log, timestamp
from crawler.base.settings import Config
from crawler.wire import admin_pb2 as admin
from crawler.wire import peer_pb2 as peer
from crawler.wire import spider_pb2 as spider
from crawler.wire.bridge import Caller, Channels, Handler, Service, serve
from crawler.wire.discovery import add_discovery
from crawler.wire.identity import load_identity
from dispatcher.admin.answers import Answers
from dispatcher.admin.front import Front
from dispatcher.cluster.reload import check_reload
from dispatcher.exchange import locality
from dispatcher.frontier.chores import hosts_in
from dispatcher.regional.admin import own_calls
from dispatcher.regional.bell import Bell
from dispatcher.regional.node import Mode, Node
from dispatcher.regional.peers import Peers
from dispatcher.regional.steering import Steering
from dispatcher.store.level import LevelDisk

if TYPE_CHECKING:
    from dispatcher.cluster.checkpoints import Checkpoints

LOCALITY_S = 10
# Both are shorter than the silence after which a pool counts as dead. The first is, with that silence, shorter than
# a term, so that a pool is known to be dead when its leases expire.
_POLL_S, _IDLE_POLL_S = 3, 5
_SLICE_S, _ROUNDS = 0.01, 4


async def run(
    config: Config,
    name: str,
    mode: Mode,
    until_stopped: Callable[[Callable[[Config], None]], Awaitable[None]],
    logs: Path | None = None,
) -> None:
    """`until_stopped` is given the function that takes a new configuration."""
    if name not in config.dispatchers:
        raise UserError(f"the configuration has no [dispatchers.{name}]")
    folder = Path(config.state_dir, name)
    process.notify("EXTEND_TIMEOUT_USEC=3600000000")
    if config.checkpoints and not (folder / "store").exists():
        from dispatcher.cluster.checkpoints import restore_own

        await trio.to_thread.run_sync(restore_own, config, name, folder / "store")
    with contextlib.closing(LevelDisk(folder / "store")) as disk:
        node = Node(disk, config, name, mode, process.clock, secrets.token_hex(8))
        if logs:
            files = LogFile(logs / f"locality-{name}.log", 64 << 20, 4), LogFile(logs / f"urls-{name}.log", 0, 0)
        else:
            files = LogFile(folder / "logs/locality.log", 64 << 20, 4), LogFile(folder / "logs/urls.log", 256 << 20, 4)
        process.prepare()
        await Regional(node, disk, *files).serve(until_stopped)


class Regional:
    def __init__(self, node: Node, disk: LevelDisk, locality_log: LogFile, url_log: LogFile) -> None:
        self._node, self._disk, self._locality_log, self._url_log = node, disk, locality_log, url_log
        config = node.agreement.config
        self._identity = load_identity(config, f"dispatcher-{node.name}")
        self._channels, self._bell, self._answers = Channels(self._identity), Bell(), Answers(node)
        self._peers, self._steering = Peers(node, self._channels, self._bell), Steering(node, self._answers)
        self._map, self._working = node.agreement.map, trio.Lock()
        self._checkpoints: Checkpoints | None = None
        if config.checkpoints:
            from dispatcher.cluster import checkpoints

            self._checkpoints = checkpoints.Checkpoints(node, disk, self._answers, self._bell)
        for address in (self._peers.general, *(other.address for other in config.dispatchers.values())):
            if address and not self._identity:
                self._channels.open(address)  # refuses plain text off loopback
        node.changed = self._changed

    async def serve(self, until_stopped: Callable[[Callable[[Config], None]], Awaitable[None]]) -> None:
        node, config = self._node, self._node.agreement.config
        own, settings = own_calls(node, self._answers, self._make_safe), config.dispatchers[node.name]
        peer_calls: dict[str, Handler] = {
            "Deliver": self._deliver,
            "Copy": self._copy,
            "Greet": self._greet,
            "Steer": self._steer,
            "Weigh": self._weigh,
        }
        services = [
            Service(
                spider.DESCRIPTOR.services_by_name["Spider"], {"Lease": self._lease, "Report": self._report}, ["pool"]
            ),
            Service(peer.DESCRIPTOR.services_by_name["Peer"], peer_calls, []),
            Front(node.agreement, self._channels, own, lambda: self._peers.general).service(),
        ]
        with contextlib.ExitStack() as stack:
            stack.callback(self._channels.close)
            async with serve(settings.listen or settings.address, self._identity, services, add_discovery):
                if settings.metrics:
                    from dispatcher.admin.metrics import serve_metrics

                    stack.enter_context(serve_metrics(settings.metrics, self._figures))
                async with trio.open_nursery() as nursery:
                    self._start(nursery)
                    log("dispatcher_started", dispatcher=node.name, address=settings.address, epoch=self._map.epoch)
                    self._log_locality()
                    await until_stopped(self._reconfigure)
                    node.leases.pauses["stop"] = "stopping"
                    with trio.move_on_after(3 * node.mode.daemon):
                        while node.leases.by_id:
                            await self._bell.wait(3)
                    await self._make_safe(5)
                    nursery.cancel_scope.cancel()
        node.close()
        self._log_locality()
        log("dispatcher_stopped", dispatcher=node.name)

    def _start(self, nursery: trio.Nursery) -> None:
        node, config = self._node, self._node.agreement.config
        for job in (self._peers.run, self._tick, self._do_chores):
            nursery.start_soon(job)
        if self._checkpoints:
            nursery.start_soon(self._checkpoints.run)
        if config.etcd:
            from dispatcher.cluster.etcd import Etcd
            from dispatcher.cluster.membership import keep_licence

            node.leases.licence_until = 0
            nursery.start_soon(keep_licence, Etcd(config.etcd, config.cluster), node, self._peers)

    def _reconfigure(self, new: Config) -> None:
        old, name = self._node.agreement.config, self._node.name
        check_reload(old, new, old.dispatchers[name], new.dispatchers.get(name))
        self._node.configure(new)

    def _changed(self) -> None:
        if entries := self._node.core.url_log:
            stamps = {at: timestamp(at) for at in {entry["time"] for entry in entries}}
            for entry in entries:
                entry["time"] = stamps[entry["time"]]
            with contextlib.suppress(OSError):  # a full disk is reported when the store meets it
                self._url_log.write(msgspec.json.Encoder().encode_lines(entries))
            entries.clear()
        if self._map is not (map := self._node.agreement.map):
            self._map = map
            self._peers.map_changed()
            log("range_map", epoch=map.epoch, share=round(self._node.links.share, 4), moving=bool(map.transfer))
            self._log_locality()
        self._bell.ring()

    def _log_locality(self) -> None:
        node = self._node
        line = log(
            "locality",
            dispatcher=node.name,
            cluster=node.agreement.config.cluster,
            incarnation=node.ledger.incarnation,
            epoch=node.agreement.map.epoch,
            share=round(node.links.share, 6),
            scope=node.core.settings.scope,
            **locality.line(node.ledger),
        )
        with contextlib.suppress(OSError):
            self._locality_log.write(line.encode())

    async def _tick(self) -> None:
        node, pauses = self._node, self._node.leases.pauses
        while True:
            for _ in range(LOCALITY_S):
                low_disk = process.low_disk(self._disk.folder, node.core.settings.min_free)
                if low_disk and not node.mode.daemon:
                    raise UserError(low_disk)
                if bool(low_disk) != ("disk" in pauses):
                    self._bell.ring()
                    log("low_disk", **({"error": low_disk} if low_disk else {"recovered": True}))
                pauses.update(disk=low_disk) if low_disk else pauses.pop("disk", None)
                pools = node.leases.pools.names
                node.tick()
                self._answers.sample()
                if node.leases.pools.names != pools or node.agreement.map.transfer:
                    self._bell.ring()
                await trio.sleep(1)
            node.commit()  # what is logged must survive a loss of power, or a total could fall
            self._log_locality()

    async def _do_chores(self) -> None:
        while True:
            while self._node.has_chores():
                began = trio.current_time()
                self._node.do_chore()
                await trio.sleep(trio.current_time() - began if self._node.leases.by_id else 0)
            await self._bell.wait(5)

    async def _make_safe(self, within_s: float) -> bool:
        return not self._checkpoints or await self._checkpoints.cover(self._node.ledger.commit, within_s)

    async def _figures(self) -> list[tuple[admin.DispatcherStatus, admin.Locality]]:
        return [(self._answers.status(), self._answers.locality())]

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """For a slice of the pools' work. A short call takes several rounds of the scheduler, and gets them first."""
        async with self._working:
            for _ in range(_ROUNDS):
                await trio.lowlevel.checkpoint()
            yield

    async def _lease(self, request: spider.LeaseRequest, caller: Caller) -> spider.LeaseReply:
        node = self._node
        until = node.clock() + (_POLL_S if node.leases.by_id else _IDLE_POLL_S)
        while True:
            async with self._turn():
                if not caller.waits():  # a lease would be lost, and its host blamed for the pool's death
                    return spider.LeaseReply()
                reply = node.lease(request)
            if reply.leases or (now := node.clock()) >= until:
                return reply
            await self._bell.wait(min(node.leases.next_at(request.pool, now), until) - now)

    async def _report(self, request: spider.ReportRequest, _: Caller) -> spider.ReportReply:
        while True:
            async with self._turn():
                self._node.report_part(request, _SLICE_S)
                if not request.reports:
                    return self._node.report(request)

    async def _deliver(self, request: peer.DeliverRequest, _: Caller) -> peer.DeliverReply:
        if request.to != self._node.name:
            raise Refusal(Code.FAILED_PRECONDITION, f"this is {self._node.name}, not {request.to}")
        return self._node.deliver(request)

    async def _copy(self, request: peer.CopyRequest, _: Caller) -> peer.CopyReply:
        reply = self._node.copy(request)
        if reply.accepted and request.last and self._checkpoints:  # the source is about to delete its copy
            reply.accepted = await self._checkpoints.cover(self._node.moves.staged_commit, 5)
            if not reply.accepted and self._checkpoints.failure:  # no progress, so the move is rolled back in time
                raise Refusal(Code.UNAVAILABLE, f"no checkpoint can be taken: {self._checkpoints.failure}")
        return reply

    async def _greet(self, stamp: peer.Stamp, _: Caller) -> peer.Stamp:
        self._node.agreement.hear(stamp)
        return self._node.agreement.stamp(stamp)

    async def _steer(self, request: peer.SteerRequest, _: Caller) -> peer.SteerReply:
        return self._steering.steer(request)

    async def _weigh(self, request: peer.WeighRequest, _: Caller) -> peer.WeighReply:
        node, urls = self._node, Counter[int]()
        if request.domain:
            pairs = ((pair.partition(" "), number) for pair, number in node.ledger.leaks.items())
            return peer.WeighReply(leaks={to: int(n) for (source, _, to), n in pairs if source == request.domain})
        for hosts in hosts_in(node.core, node.agreement.map.owned(node.name)):
            for key, host in hosts:
                urls[int.from_bytes(key[:2])] += sum(host.urls.values())
            await trio.sleep(0)
        return peer.WeighReply(urls=urls)
