"""A regional dispatcher without its I/O: messages and the time go in, and what comes out is already committed."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, cast

from crawler.base.domains import Suffixes, point_of
from crawler.base.seeds import Seed
from crawler.base.settings import Config
from crawler.wire import peer_pb2 as peer
from crawler.wire import spider_pb2 as spider
from dispatcher.exchange.agreement import Agreement, check_cluster
from dispatcher.exchange.courier import Courier, Parcel
from dispatcher.exchange.facts import Facts
from dispatcher.exchange.links import Links
from dispatcher.exchange.moves import Moves
from dispatcher.exchange.outbox import Outbox
from dispatcher.exchange.rangemap import RangeMap, without
from dispatcher.frontier import chores, scope
from dispatcher.frontier.addresses import Loans
from dispatcher.frontier.core import Core
from dispatcher.frontier.intervals import check
from dispatcher.frontier.leases import TERM_S, Leases
from dispatcher.frontier.outcomes import Outcomes
from dispatcher.frontier.queues import count
from dispatcher.frontier.revisit import Planner
from dispatcher.store import keys, records
from dispatcher.store.records import Ledger
from dispatcher.store.store import Disk, Store, encode

_MANY_HOSTS = 1000


@dataclass(frozen=True, slots=True)
class Mode:
    """A daemon revisits, and its pools may outlive it. Under `orbweave crawl` neither is so."""

    daemon: bool = True
    refresh: bool = False


class Node:
    def __init__(
        self, disk: Disk, config: Config, name: str, mode: Mode, clock: Callable[[], float], fresh_id: str
    ) -> None:
        """`fresh_id` is random hex: the incarnation of a new store, and the start of this run's lease ids."""
        self.name, self.mode, self.clock, self.store = name, mode, clock, Store(disk)
        self.changed: Callable[[], None] = lambda: None
        self.checkpointed: int | None = None  # the last commit that a checkpoint covers, if there are any
        saved, stored_map, suffixes = (self.store.get(key) for key in (keys.LEDGER, keys.MAP, keys.SUFFIXES))
        self.ledger = records.decode(saved, Ledger) if saved else Ledger(fresh_id)
        if stored_map:
            map = RangeMap(peer.RangeMap.FromString(stored_map))
        else:
            map = RangeMap.founding(config, provisional=mode.daemon and len(config.dispatchers) > 1)
        edition = Suffixes(suffixes) if suffixes else Suffixes.shipped()
        self.agreement = Agreement(config, name, map, edition, self._map_changed)
        self.core = core = Core(self.store, self.ledger, self.agreement, revisits=mode.daemon)
        self.leases = Leases(core, int(fresh_id[:8], 16) << 31)
        self.outbox, self.facts = Outbox(core), Facts(core, self._rule_changed)
        self.links = Links(core, self.outbox, self.facts)
        self.courier = Courier(core, self.outbox, self.facts, self.links, self.leases.addresses)
        self.moves = Moves(core, self.leases, self.facts, self._is_safe)
        self._outcomes = Outcomes(core, self.leases, self.links)
        self._start(config)

    def _start(self, config: Config) -> None:
        core, ledger, now = self.core, self.ledger, self.clock()
        if not ledger.clean:
            ledger.quiet_until = now + TERM_S * self.mode.daemon
        ledger.clean = False
        if ledger.commit:
            loans = self.store.get(keys.LOANS)
            self.leases.addresses.resume(records.decode(loans, Loans) if loans else {}, max(ledger.quiet_until, now))
        spans = self.agreement.map.worked(self.name)
        core.chores.append(chores.survey(core, self.leases, spans, None if self.mode.daemon else self.clock))
        if self.mode.refresh and not ledger.refresh_at:
            ledger.refresh_at = now
            ledger.counts = {name: value for name, value in ledger.counts.items() if not name.startswith("change.")}
        if ledger.refresh_at:
            core.chores.append(chores.refresh(core, self.clock))
        self._save_map()
        self.moves.map_changed()
        self.configure(config)

    def configure(self, config: Config) -> None:
        core, ledger = self.core, self.ledger
        check(config.revisit)
        if ledger.filters:
            old = dataclasses.replace(config.crawl, **cast(dict[str, Any], ledger.filters))
            ledger.reread |= (widened := scope.widened(old, config.crawl))
            for reason, cause in scope.WITHHELD.items():
                if cause & widened:  # these links will be judged, and counted, again
                    ledger.counts[f"reread.{reason}"] = ledger.counts.get(f"links.{reason}", 0)
        ledger.filters = scope.filters(config.crawl)
        if ledger.reread:
            core.chores.append(chores.reread(core, self.clock))
        self.agreement.config, core.settings = config, config.crawl
        core.planner = Planner(config.revisit, ledger.load)
        core.scope.configure(config.crawl)
        self._derive()
        self.commit()

    def _derive(self) -> None:
        """Work out again whatever follows from the map and the settings."""
        self.core.sites.forget()
        self.links.forget()
        self.core.planner.share = max(self.links.share, 0.01)  # a placed domain has next to no hash space
        # Members, not owners: a move must not change the parts, since a third dispatcher may not hear of it.
        self.leases.addresses.configure(self.core.settings.ip_delay, len(self.agreement.map.members))

    def commit(self, sync: bool = True) -> None:
        queues = self.core.queues
        for key, host in queues.hosts.dirty.items():
            self.leases.offer(key, host)
            self.core.rank_host(key, host)
        for table in queues.tables:
            table.flush()
        self.ledger.commit += 1
        self.store.pending[keys.LEDGER] = encode(self.ledger)
        self.store.commit(self.moves.freeze() or sync)
        self.core.scope.trim()
        self.changed()

    def commit_changes(self, sync: bool = True) -> None:
        if self.store.pending or self.core.queues.hosts.dirty:
            self.commit(sync)

    def _is_safe(self, commit: int) -> bool:
        return self.checkpointed is None or self.checkpointed >= commit

    def _save_map(self) -> None:
        self.store.pending[keys.MAP] = self.agreement.map.message.SerializeToString()
        if self.store.get(keys.SUFFIXES) != self.agreement.suffixes.packed:
            self.store.pending[keys.SUFFIXES] = self.agreement.suffixes.packed

    def _map_changed(self, old: RangeMap) -> None:
        """Called before the message that brought the map has changed anything."""
        core, new, name, now = self.core, self.agreement.map, self.name, self.clock()
        for lease in list(self.leases.by_id.values()):
            transfer = new.transfer
            if new.owner(lease.key[:16]) != name or (transfer and transfer.takeover and transfer.source == name):
                self.leases.drop(lease, lease.expires_at, requested=True)
                self.ledger.quiet_until = max(self.ledger.quiet_until, lease.expires_at)
        for sign, before, after in ((-1, old, new), (1, new, old)):
            for hosts in chores.hosts_in(core, without(before.owned(name), after.owned(name))):
                for key, host in hosts:
                    core.rank_host(key, records.Host())
                    for standing, number in host.urls.items():
                        count(self.ledger.urls, standing, sign * number)
        for table in core.queues.tables:
            table.forget()
        if resumed := without(new.worked(name), old.worked(name)):
            core.chores.append(chores.survey(core, self.leases, resumed))
        self._derive()
        self._save_map()
        self.outbox.regroup()
        self.moves.map_changed()
        for member in list(self.outbox.kept):
            self.courier.release(member, None, now)
        self.commit()

    def _rule_changed(self, rule: peer.Rule) -> None:
        if rule.domain:
            point = point_of(rule.domain)
            self.leases.paused_domains.discard(point)
            self.core.chores.append(chores.survey(self.core, self.leases, [(point, point)]))
            if rule.name == "ignore_traps" and rule.value:
                self.core.chores.append(chores.release_traps(self.core, point, self.clock))

    def lease(self, request: spider.LeaseRequest) -> spider.LeaseReply:
        check_cluster(self.agreement.config.cluster, request.cluster)
        now = self.clock()
        reply = spider.LeaseReply(term_s=self.leases.term_s(now))
        self.leases.grant(request.pool, request.want, now, reply)
        reply.rate = self.leases.rate(request.pool)
        self.commit_changes(sync=False)
        if self.leases.schedule.newly_ready():  # other pools may be waiting for them
            self.changed()
        return reply

    def report_part(self, request: spider.ReportRequest, time_s: float) -> None:
        """Commit the reports on leases that can be applied in about this time, and take them out of the request."""
        check_cluster(self.agreement.config.cluster, request.cluster)
        now, taken = self.clock(), 0
        self.leases.pools.see(request.pool, now)
        for report in request.reports:
            self._outcomes.apply(report, now)
            taken += 1
            if self.clock() >= now + time_s:
                break
        del request.reports[:taken]
        self.commit_changes()

    def report(self, request: spider.ReportRequest) -> spider.ReportReply:
        self.report_part(request, math.inf)
        now = self.clock()
        if request.leaving:
            self.leases.leave(request, now)
            self.commit_changes()
        revoked = self.leases.renew(request, now)
        return spider.ReportReply(revoked=revoked, term_s=self.leases.term_s(now), rate=self.leases.rate(request.pool))

    def add_seeds(self, seeds: Iterable[Seed]) -> None:
        self.links.add_seeds(seeds, self.clock())
        many = len(self.core.queues.hosts.dirty) > _MANY_HOSTS
        self.commit()
        if many:  # they would crowd the caches long before their turn comes
            self.core.sites.forget()
            self.core.queues.hosts.forget()
            self.core.scope.trim(0)

    def deliver(self, request: peer.DeliverRequest) -> peer.DeliverReply:
        reply = self.courier.receive(request, self.clock())
        if reply.lent:
            self.store.pending[keys.LOANS] = encode(self.leases.addresses.lent)
        if request.links or request.facts or reply.lent:
            self.commit()  # even a repeat: what it repeats may have come in a commit that was not synced
        reply.commit = self.ledger.commit
        if self.checkpointed is not None:
            reply.checkpointed = self.checkpointed
        return reply

    def delivered(self, parcel: Parcel, reply: peer.DeliverReply) -> None:
        self.courier.settle(parcel, reply)
        self._commit_background()

    def _commit_background(self) -> None:
        """A crash may undo this work, but must not forget a host that has been leased since."""
        self.commit_changes(sync=bool(self.core.queues.hosts.dirty))

    def copy(self, request: peer.CopyRequest) -> peer.CopyReply:
        reply = self.moves.receive_copy(request, self.clock())
        self.commit()
        return reply

    def heartbeat(self) -> peer.HeartbeatRequest:
        agreement = self.agreement
        request = peer.HeartbeatRequest(stamp=agreement.stamp(), address=agreement.address(self.name))
        self.moves.tell(request, self.clock())
        return request

    def tick(self) -> None:
        """To be called about once a second."""
        self.leases.expire(self.clock())
        self.commit_changes(sync=False)

    def has_chores(self) -> bool:
        return bool(self.core.chores or self.moves.sweeping or self.outbox.backlog(self.name))

    def do_chore(self) -> None:
        """One slice of background work. Chores take turns."""
        if self.core.chores:
            if next(chore := self.core.chores.popleft(), True) is None:
                self.core.chores.append(chore)
        elif self.outbox.backlog(self.name):
            self.courier.take_own(self.clock())
        else:
            self.moves.sweep()
        self._commit_background()
        self.changed()

    def close(self) -> None:
        self.ledger.clean = not self.leases.by_id
        self.commit()
