"""With etcd: which general dispatcher is active, the map that it writes, and the replacing of lost dispatchers."""

from typing import TYPE_CHECKING

import trio

from crawler.base.errors import Code, Refusal
from crawler.base.logs import Trouble, log
from crawler.base.process import clock
from crawler.base.settings import EtcdSettings
from crawler.wire import peer_pb2 as pb
from dispatcher.cluster.etcd import RENEW_S, TTL_S, Entry, Etcd
from dispatcher.exchange.rangemap import RangeMap

if TYPE_CHECKING:
    from dispatcher.general.daemon import General

_BOOT_S = 60  # a dispatcher that we have never seen alive may only be slow to start
_RETRY_S = 30


class Election:
    def __init__(self, settings: EtcdSettings, general: "General", address: str) -> None:
        self._etcd, self._general, self._address = Etcd(settings, general.agreement.config.cluster), general, address
        self._live: dict[str, Entry] = {}
        self._active_until = self._steady_since = 0.0
        self._spared_until: dict[str, float] = {}

    def other(self) -> str | None:
        """None if we are active; else the address of the one that is, or ""."""
        if clock() < self._active_until:
            return None
        address = self._live["general"].value.decode() if "general" in self._live else ""
        return "" if address == self._address else address

    async def run(self) -> None:
        trouble, agreement = Trouble("etcd"), self._general.agreement
        async with trio.open_nursery() as nursery:
            while True:
                try:
                    until = await self._etcd.renew()
                    active, self._live = await self._etcd.claim("general", self._address.encode(), agreement)
                    if active and self.other() is not None:
                        log("general_active")
                        self._steady_since = clock()
                    self._active_until = until * active
                    for name in agreement.map.members:  # while standing by too: we may lose a machine with both
                        alive = f"members/{name}" in self._live
                        self._spared_until[name] = 0 if alive else self._spared_until.get(name, clock() + _BOOT_S)
                    if active and not agreement.map.provisional:
                        if self._stored_epoch(self._live) < agreement.map.epoch:
                            await self.publish(agreement.map, "")
                        self._replace_lost(nursery)
                    trouble.clear()
                except Refusal as refusal:
                    trouble.note(refusal)
                await trio.sleep(RENEW_S)

    @staticmethod
    def _stored_epoch(live: dict[str, Entry]) -> int:
        return pb.Stamp.FromString(live["map"].value).epoch if "map" in live else -1

    async def publish(self, map: RangeMap, if_absent: str) -> None:
        """Refused unless we are still active, the stored map is older, and `if_absent` has no lease."""
        agreement, live = self._general.agreement, await self._etcd.read("live/")
        stamp = agreement.stamp()
        stamp.epoch = map.epoch
        stamp.map.CopyFrom(map.message)
        values = {"live/map": stamp.SerializeToString()} | (
            {} if "map" in live else {"suffixes": agreement.suffixes.packed}
        )
        revisions = {f"live/{key}": live[key].revision if key in live else 0 for key in ("map", "general")}
        revisions |= {f"live/members/{if_absent}": 0} if if_absent else {}
        ours = "general" in live and live["general"].lease == self._etcd.lease
        if not (ours and self._stored_epoch(live) < map.epoch and await self._etcd.write(values, revisions)):
            raise Refusal(Code.ABORTED, "the cluster changed in etcd meanwhile; try again")

    def _replace_lost(self, nursery: trio.Nursery) -> None:
        map, now, operations = self._general.agreement.map, clock(), self._general.operations
        alive = {name for name in map.members if f"members/{name}" in self._live}
        lost = [name for name in map.owners if name not in alive and self._spared_until.get(name, now) < now]
        standbys = sorted(alive - {*map.owners})
        # After etcd itself was out of reach, everybody needs a moment to take a new lease.
        settled = now > self._steady_since + TTL_S / 2 and not (operations.lock.locked() or map.transfer)
        if lost and standbys and settled and self._general.agreement.config.checkpoints:
            self._spared_until[lost[0]] = now + _RETRY_S
            nursery.start_soon(self._replace, lost[0], standbys[0])

    async def _replace(self, name: str, standby: str) -> None:
        log("takeover", lost=name, by=standby)
        try:
            async with self._general.operations.lock:
                await self._general.operations.replace(name, standby, if_absent=True)
        except Refusal as refusal:
            log("takeover", lost=name, by=standby, error=str(refusal))
