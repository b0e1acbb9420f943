"""Leases. A host is on the schedule, leased, or waiting for something that will offer it again; never leased twice."""

import math
from collections import Counter
from dataclasses import dataclass

from crawler.base.domains import point_of
from crawler.wire import spider_pb2 as pb
from dispatcher.frontier import tasks
from dispatcher.frontier.addresses import Addresses, Share
from dispatcher.frontier.core import Core, crawl_delay_s, later_s
from dispatcher.frontier.intake import pages_left
from dispatcher.frontier.outage import Outage
from dispatcher.frontier.pools import Pools
from dispatcher.frontier.rules import CLUSTER
from dispatcher.frontier.schedule import Schedule
from dispatcher.store import records
from dispatcher.store.records import Host

TERM_S = 10.0
WORK_S = 5.0
MAX_TASKS = 1000
CRASHES = records.SET_ASIDE + "crashes or stalls its pool"
_EFFORT = 400  # URLs and hosts looked at in one call, so that other calls do not wait
_MAX_REPLY_BYTES = 2 << 20
_WARM_TURNS = 2  # a host goes ahead of others for so many turns, since a small one may then be done


@dataclass(slots=True)
class Lease:
    id: int
    key: bytes
    pool: str
    expires_at: float
    urls: list[str]
    share: Share | None
    pages: int  # tasks that may use up their domain's pages
    open: int  # tasks with no outcome yet
    delay_s: float
    probe: bool


class Leases:
    def __init__(self, core: Core, first_id: int) -> None:
        self._core, self._next_id = core, first_id
        self.schedule = Schedule(self._pool_of)
        self.pools = Pools(self.schedule.regroup)
        self.addresses, self.outage = Addresses(), Outage()
        self.by_id: dict[int, Lease] = {}
        self.by_host: dict[bytes, Lease] = {}
        self._domain_pages: Counter[bytes] = Counter()
        self._warm: dict[bytes, None] = {}
        self.leased = 0  # tasks with no outcome yet
        self.allowance = math.inf  # for the count of pages, with those leased
        self.licence_until = math.inf  # no lease may last beyond this
        self.pauses: dict[str, str] = {}
        self.paused_domains: set[bytes] = set()  # those known to have work

    def _pool_of(self, key: bytes) -> str:
        names = self.pools.names
        if self._core.settings.assign == "ip" and (address := self._core.queues.hosts.read(key).address):
            return names[int.from_bytes(point_of(address)) * len(names) >> 128]
        return names[int.from_bytes(key[:16]) % len(names)]

    def term_s(self, now: float) -> float:
        return max(min(TERM_S, self.licence_until - now), 0)

    def paused(self, now: float) -> str:
        """Why no host at all is leased, or ""."""
        if now >= self.licence_until:
            return "no lease from etcd"
        return next(iter(self.pauses.values()), "") or self._core.rules.of(CLUSTER).hold

    def room(self) -> float:
        return self.allowance - self._core.ledger.counts.get("pages", 0) - self.leased

    def offer(self, key: bytes, host: Host) -> None:
        if key not in self.by_host:
            self.schedule.offer(key, self._core.work_at(key, host))

    def next_at(self, pool: str, now: float) -> float:
        """When `grant` may next have something for this pool, unless some call comes first."""
        if self.paused(now) or self.room() <= 0:
            return math.inf
        probe_at = self.outage.probe_at() if self.outage.suspected else math.inf
        if self.outage.down:
            return probe_at
        if self.schedule.has_ready(pool):
            return now
        return min(self.schedule.next_at(), self.addresses.next_at(now), probe_at)

    def grant(self, pool: str, want: int, now: float, reply: pb.LeaseReply) -> None:
        if not self.pools.see(pool, now) or self.paused(now) or self.room() <= 0:
            return
        for released in self.addresses.released(now):
            self.schedule.offer(released, 0)
        self.schedule.sort(now, self._warm.__contains__)
        if probes := self.outage.probes(now):
            self._probe(pool, probes, now, reply)
        if self.outage.down:  # one ordinary host goes with the probes, in case the witnesses have died
            want = len(reply.leases) + bool(probes)
        effort = size = 0
        while len(reply.leases) < want and effort < _EFFORT and size < _MAX_REPLY_BYTES and self.room() > 0:
            if (key := self.schedule.take(pool)) is None:
                break
            lease = pb.HostLease()
            effort += 3 + self._fill(key, pool, lease, now)
            if lease.id:
                reply.leases.append(lease)
                size += lease.ByteSize()

    def _probe(self, pool: str, probes: list[tuple[bytes, str]], now: float, reply: pb.LeaseReply) -> None:
        core = self._core
        for key, origin in probes:
            if key in self.by_host or not core.works(key) or core.rules.of(key).hold:
                continue
            host = core.queues.hosts.read(key)
            if core.ready_at(key, host) > now:
                continue
            paced = core.settings.ip_delay and host.address
            share = self.addresses.take(host.address, key, math.inf, now) if paced else None
            if share or not paced:
                lease = reply.leases.add(origins=[pb.Origin(origin=origin, fetch_robots=True)])
                self._begin(key, host, pool, lease, share, 0, now).probe = True

    def _fill(self, key: bytes, pool: str, lease: pb.HostLease, now: float) -> int:
        """Lease a host that came off the schedule, if it is to be. Returns how many URLs that looked at."""
        core = self._core
        self._warm.pop(key, None)
        if key in self.by_host or not core.works(key):
            return 0
        if (rules := core.rules.of(key)).hold:
            if not rules.blocked:
                self.paused_domains.add(key[:16])
            return 0
        host = core.queues.hosts.read(key)
        if (at := core.work_at(key, host)) > now:
            self.schedule.offer(key, at)
            return 0
        gap_s, share = core.gap_s(key, host), None
        if core.settings.ip_delay and host.address:
            if (share := self.addresses.take(host.address, key, gap_s, now)) is None:
                return 0
            gap_s = max(gap_s, share.pace_s)
        # An address must be known before its rate can be kept.
        resolve = not host.address and bool(core.settings.ip_delay or core.settings.assign == "ip")
        # Behind a backlog, a lease is short around a revisit, so that neither it nor the news that it finds must wait.
        work_s = min(max(host.timer_ms / 1000 - now, 1), WORK_S) if host.timers and host.bands else WORK_S
        limit = int(min(work_s / max(gap_s + host.response_s, 1e-6) + 1, MAX_TASKS, self.room()))
        room = pages_left(core, key[:16]) - self._domain_pages[key[:16]]
        pages, looked = tasks.choose(core, key, host, lease, 1 if host.singles else limit, room, now)
        if lease.tasks:
            if resolve:
                lease.resolve_only = True
                del lease.origins[1:]
            self._begin(key, host, pool, lease, share, pages, now)
            return looked
        if share:
            self.addresses.give_back(share, now)
        if key not in core.queues.hosts.dirty:  # else the commit offers it, when its timers can be read again
            self.schedule.offer(key, max(core.work_at(key, host), now + 0.1 * bool(looked)))
        return looked

    def _begin(
        self, key: bytes, host: Host, pool: str, message: pb.HostLease, share: Share | None, pages: int, now: float
    ) -> Lease:
        self._next_id += 1
        message.id, message.work_s = self._next_id, WORK_S
        message.host, message.address = key[16:].decode(), host.address
        message.delay_s, message.crawl_delay_s = self._core.delay_s(key), crawl_delay_s(host)
        message.pace_s = share.pace_s if share else 0
        urls = [task.url for task in message.tasks]
        lease = Lease(message.id, key, pool, now + TERM_S, urls, share, pages, len(urls), message.delay_s, False)
        self.by_id[lease.id] = self.by_host[key] = lease
        self._domain_pages[key[:16]] += pages
        self.leased += lease.open
        return lease

    def renew(self, request: pb.ReportRequest, now: float) -> list[int]:
        """Returns the leases that are revoked instead. Those stay ours until they are given back or expire."""
        core, paused, revoked = self._core, self.paused(now), []
        plain = not (paused or core.rules.by_point or core.agreement.map.transfer)
        for id in request.held:
            lease = self.by_id.get(id)
            if lease and (plain or not (paused or self._outdated(lease))):
                lease.expires_at = now + TERM_S
            else:
                revoked.append(id)
        return revoked

    def _outdated(self, lease: Lease) -> bool:
        core = self._core
        return (
            bool(core.rules.of(lease.key).hold) or core.delay_s(lease.key) != lease.delay_s or not core.works(lease.key)
        )

    def answer(self, lease: Lease) -> None:
        lease.open -= 1
        self.leased -= 1

    def end(self, lease: Lease, now: float, *, requested: bool) -> None:
        self.drop(lease, now, requested=requested)
        host = self._core.queues.hosts.edit(lease.key)
        host.turns += requested
        if host.turns < _WARM_TURNS and host.bands:
            self._warm[lease.key] = None

    def drop(self, lease: Lease, now: float, *, requested: bool) -> None:
        del self.by_id[lease.id], self.by_host[lease.key]
        self.leased -= lease.open
        self._domain_pages[point := lease.key[:16]] -= lease.pages
        if not self._domain_pages[point]:
            del self._domain_pages[point]
        if lease.share:
            self.addresses.give_back(lease.share, now + lease.share.pace_s * requested)

    def expire(self, now: float) -> None:
        self.pools.expire(now)
        for lease in [lease for lease in self.by_id.values() if lease.expires_at <= now]:
            self.end(lease, now, requested=True)
            host = self._core.queues.hosts.edit(lease.key)
            host.last_at = max(host.last_at, lease.expires_at)
            self._core.count("leases_lost")
            if lease.pool not in self.pools.names:  # else the pool lives, and only a message was lost
                self._blame(lease, host, now)

    def _blame(self, lease: Lease, host: Host, now: float) -> None:
        """A pool's death loses all its leases, so only a URL that is lost again and again, alone, is at fault."""
        host.lost += 1
        if host.lost < 2 or not lease.open:
            return
        # Spread out, so that the innocent get through before the guilty one strikes again.
        host.ready_at = max(host.ready_at, now + point_of(str(lease.id))[0] / 255 * min(host.lost, 5))
        if not host.singles:
            host.singles, host.lost = len(lease.urls), 2
        elif host.lost >= 5:
            site = self._core.sites.of(url := lease.urls[0])
            if record := self._core.queues.get(site, url):
                record.tries += 4
                self._core.settle(site, url, record, CRASHES, now, now + 24 * later_s(record.tries))
            host.singles = host.lost = 0

    def leave(self, request: pb.ReportRequest, now: float) -> None:
        self.pools.leave(request.pool, now)
        held = set(request.held)
        for lease in [lease for lease in self.by_id.values() if lease.pool == request.pool and lease.id not in held]:
            self.end(lease, now, requested=False)

    def rate(self, pool: str) -> float:
        """This pool's part of max_rate."""
        if not (total := self._core.settings.max_rate):
            return 0
        working = {lease.pool for lease in self.by_id.values()} | {pool}
        return total / len(self._core.agreement.map.owners) / len(working)
