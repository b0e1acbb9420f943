"""The general dispatcher: the one writer of the range map. Nothing else waits for it."""

import contextlib
import math
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from crawler.base.disk import hold, write_whole
from crawler.base.domains import Suffixes
from crawler.base.errors import Code, Refusal, UserError
from crawler.base.logs import log
from crawler.base.process import clock
from crawler.base.settings import Config
from crawler.wire import admin_pb2 as admin
from crawler.wire import peer_pb2 as pb
from crawler.wire.bridge import Caller, Channels, Handler, Service, serve
from crawler.wire.discovery import add_discovery
from crawler.wire.identity import load_identity
from dispatcher.admin.front import Front
from dispatcher.cluster.reload import check_reload
from dispatcher.exchange.agreement import Agreement
from dispatcher.exchange.rangemap import RangeMap
from dispatcher.general.operations import Operations
from dispatcher.general.transfers import BEAT_S, Transfers
from dispatcher.regional.bell import Bell

if TYPE_CHECKING:
    from dispatcher.cluster.election import Election

NAME = "the general dispatcher"  # no regional one can be named so


class General:
    def __init__(self, config: Config, *, daemon: bool = True) -> None:
        if config.general is None:
            raise UserError("the configuration has no [general]")
        self._settings, self._file = config.general, Path(config.state_dir, "general", "map")
        self._lock = hold(self._file.parent, "another general dispatcher")
        if self._file.exists():
            stamp = pb.Stamp.FromString(self._file.read_bytes())
            map, suffixes = RangeMap(stamp.map), Suffixes(stamp.suffixes)
        else:
            map, suffixes = RangeMap.founding(config, provisional=daemon), Suffixes.shipped()
        self.agreement = Agreement(config, NAME, map, suffixes, self._store)
        self._identity = load_identity(config, "general")
        self.channels, self.transfers, self._changing = Channels(self._identity), Transfers(), trio.Lock()
        self._heard: dict[str, float] = {}
        self._started_at, self._bell = clock(), Bell()
        self.operations = Operations(self)
        self.election: Election | None = None
        if config.etcd:
            from dispatcher.cluster import election

            self.election = election.Election(config.etcd, self, self._settings.address)
        self.front = Front(self.agreement, self.channels, self.operations.calls(), self._active)

    def _active(self) -> str | None:
        return self.election.other() if self.election else None

    def reconfigure(self, new: Config) -> None:
        check_reload(self.agreement.config, new, self._settings, new.general)
        self.agreement.config = new

    def _store(self, old: RangeMap) -> None:
        map = self.agreement.map
        write_whole(self._file, self.agreement.stamp(pb.Stamp()).SerializeToString())
        self._bell.ring()
        transfer = map.transfer
        moving = {"source": transfer.source, "to": transfer.target} if transfer else {}
        undone = {"error": self.transfers.failure} if old.transfer and not transfer and self.transfers.failure else {}
        log("range_map", epoch=map.epoch, owners=map.owners, moving=bool(transfer), **moving, **undone)

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        calls: dict[str, Handler] = {"Heartbeat": self._heartbeat, "Relay": self._relay}
        services = [Service(pb.DESCRIPTOR.services_by_name["General"], calls, []), self.front.service()]
        with contextlib.ExitStack() as stack:
            stack.callback(self.channels.close)
            address = self._settings.listen or self._settings.address
            async with trio.open_nursery() as self._nursery, serve(address, self._identity, services, add_discovery):
                if self._settings.metrics:
                    from dispatcher.admin.metrics import serve_metrics

                    stack.enter_context(serve_metrics(self._settings.metrics, self._figures))
                self._nursery.start_soon(self._watch)
                if self.election:
                    self._nursery.start_soon(self.election.run)
                log("general_started", address=self._settings.address, epoch=self.agreement.map.epoch)
                yield
                self._nursery.cancel_scope.cancel()
        log("general_stopped")

    async def _figures(self) -> list[tuple[admin.DispatcherStatus, admin.Locality]]:
        caller = Caller("metrics", relayed=False)
        status, locality = await self.front.status(caller), await self.front.locality(caller)
        return [(one, locality.dispatchers[one.name]) for one in status.dispatchers]

    async def change(self, decide: Callable[[RangeMap], RangeMap | None], if_absent: str = "") -> None:
        """Store the next map, if there is one, and then tell everybody."""
        async with self._changing:
            if self._active() is not None:
                raise Refusal(Code.UNAVAILABLE, "this general dispatcher is not the active one")
            if (map := decide(self.agreement.map)) is None:
                return
            if self.election:
                await self.election.publish(map, if_absent)
            if map.epoch > self.agreement.map.epoch:
                self.agreement.adopt(map)
        for name in map.members:
            self._nursery.start_soon(self.greet, name)

    async def greet(self, name: str) -> bool:
        """Waits for a connection: a channel rests for a second after a failure, even if its node is back by then."""
        with contextlib.suppress(Refusal):
            address, stamp = self.agreement.address(name), self.agreement.stamp()
            self.agreement.hear(await self.channels.call(address, "Peer/Greet", stamp, pb.Stamp, 3, wait=True))
            return True
        return False

    async def still_calls(self, name: str) -> bool:
        """Wait for its next heartbeat: it may reach us though we cannot reach it."""
        last = self._heard.setdefault(name, self._started_at)
        while self._heard[name] == last and clock() < last + BEAT_S + 2:
            await trio.sleep(0.1)
        return self._heard[name] != last

    async def transfer_ended(self) -> None:
        while self.agreement.map.transfer:
            await self._bell.wait(math.inf)

    async def _watch(self) -> None:
        while True:
            await self._bell.wait(1 if self.agreement.map.transfer else math.inf)
            with contextlib.suppress(Refusal):
                await self.change(lambda map: self.transfers.on_tick(map, clock()))

    async def _heartbeat(self, beat: pb.HeartbeatRequest, _: Caller) -> pb.Stamp:
        self.agreement.hear(beat.stamp)
        self._heard[beat.stamp.sender] = clock()
        with contextlib.suppress(Refusal):
            await self.change(lambda map: self.transfers.on_heartbeat(map, beat, clock()))
        return self.agreement.stamp(beat.stamp)

    async def _relay(self, request: pb.DeliverRequest, _: Caller) -> pb.DeliverReply:
        self.agreement.hear(request.stamp)
        return await self.channels.call(self.agreement.address(request.to), "Peer/Deliver", request, pb.DeliverReply, 8)
