"""A regional dispatcher's own answers to Admin calls, from its own store."""

import math
from collections import deque

from google.protobuf.timestamp_pb2 import Timestamp

from crawler.base.domains import point_of
from crawler.base.errors import Code, Refusal
from crawler.base.kinds import Kind
from crawler.base.seeds import Seed, parse_seed
from crawler.wire import admin_pb2 as pb
from crawler.wire import peer_pb2 as peer
from dispatcher.admin.requests import MAX_SEEDS, domain_in, page_size, url_in
from dispatcher.exchange import locality
from dispatcher.frontier import traps
from dispatcher.frontier.core import crawl_delay_s, failed_of
from dispatcher.frontier.origins import Site
from dispatcher.frontier.rules import DomainRules
from dispatcher.regional.node import Node
from dispatcher.store import keys, records
from dispatcher.store.records import Host, Url

_LAST_TIME = 253402300799  # the end of the year 9999, where Timestamp ends


def _time(at: float) -> Timestamp | None:
    return Timestamp(seconds=min(int(at), _LAST_TIME)) if at > 0 else None


def named(urls: dict[str, int]) -> dict[str, int]:
    return {standing or "queued": number for standing, number in urls.items()}


def waits_for(node: Node, key: bytes, host: Host) -> str:
    """Why a host is not being asked, or ""."""
    core, now = node.core, node.clock()
    if hold := core.rules.of(key).hold:
        return hold
    if core.ready_at(key, host) <= now:
        return ""
    if host.strikes:
        return "the host is busy (429, 503 or Retry-After)"
    for origin in host.origins.values():
        if origin.failures:
            return origin.standing.partition(": ")[2]
    return "Crawl-delay" if crawl_delay_s(host) > core.delay_s(key) else "the delay"


def _rules(domain: str, rules: DomainRules) -> pb.Rules:
    message = pb.Rules(
        domain=domain,
        paused=bool(rules.paused),
        blocked=bool(rules.blocked),
        ignore_traps=bool(rules.ignore_traps),
        changed_by=rules.latest.actor,
        changed_at=_time(rules.latest.version / 1000),
        reason=rules.latest.reason,
    )
    if rules.delay is not None:
        message.delay.FromMilliseconds(round(rules.delay * 1000))
    return message


class Answers:
    def __init__(self, node: Node) -> None:
        self._node, self._core = node, node.core
        self._pace: deque[tuple[float, float]] = deque(maxlen=11)
        self.checkpointed_at = 0.0

    def sample(self) -> None:
        """To be called once a second."""
        self._pace.append((self._node.clock(), self._node.ledger.counts.get("pages", 0)))

    def status(self) -> pb.DispatcherStatus:
        node, leases, ledger, now = self._node, self._node.leases, self._node.ledger, self._node.clock()
        map, pages = node.agreement.map, ledger.counts.get("pages", 0)
        then, before = self._pace[0] if self._pace else (now, pages)
        if paused := self.paused():
            state = paused if paused.startswith("paused") else f"paused: {paused}"
        elif map.provisional:
            state = "starting: it has yet to reach another node"
        else:
            busy = leases.pools.names and (leases.by_id or pages > before)
            state = "standby" if not map.owned(node.name) else "crawling" if busy else "idle"
            state += "" if leases.pools.names else ": no pool"
        return pb.DispatcherStatus(
            name=node.name,
            state=state,
            share=node.links.share,
            pools=len(leases.pools.names),
            leases=len(leases.by_id),
            pages=int(pages),
            bytes=int(ledger.counts.get("bytes", 0)),
            pages_per_second=round((pages - before) / max(now - then, 1), 1),
            queued=ledger.urls.get(records.QUEUED, 0),
            failed=failed_of(ledger.urls),
            outbox=ledger.outbox + max(node.courier.untold(name) for name in map.owners),
            kept=sum(len(batches) for batches in node.outbox.kept.values()),
            urls=named(ledger.urls),
            last_checkpoint=_time(self.checkpointed_at),
        )

    def paused(self) -> str:
        leases = self._node.leases
        return leases.paused(self._node.clock()) or ("the network seems to be down" if leases.outage.down else "")

    def locality(self) -> pb.Locality:
        sums = locality.totals(self._node.ledger)
        message = pb.Locality(ratio=locality.ratio(sums["in_range"], sums["links"]))
        for name in sums.keys() & pb.Locality.DESCRIPTOR.fields_by_name.keys():
            setattr(message, name, sums[name])
        return message

    def add_seeds(self, request: pb.AddSeedsRequest) -> pb.AddSeedsReply:
        if not 0 < len(request.urls) <= MAX_SEEDS:
            raise Refusal(Code.INVALID_ARGUMENT, f"urls must hold from 1 to {MAX_SEEDS:,} seeds")
        reply, seeds = pb.AddSeedsReply(), []
        for text in request.urls:
            if isinstance(seed := parse_seed(text), Seed):
                seeds.append(seed)
            else:
                reply.rejected.add(url=text[:200], reason=seed)
        self._node.add_seeds(seeds)
        reply.accepted = len(seeds)
        return reply

    def _site(self, url: str, to_change: bool) -> Site:
        site = self._core.sites.of(url)
        if self._node.agreement.map.provisional:
            raise Refusal(Code.UNAVAILABLE, "it has yet to reach another node")
        if site.owner != self._node.name or (to_change and not site.local):
            raise Refusal(Code.UNAVAILABLE, f"{site.domain} is moving to another dispatcher; try again")
        return site

    def _known(self, request: pb.UrlRequest, to_change: bool = False) -> tuple[Site, str, Url]:
        urls = url_in(request.url)
        for url in urls:
            site = self._site(url, to_change)
            record = self._core.queues.get(site, url)
            if record and (url == urls[-1] or not record.flags & records.BARE or not record.standing):
                return site, url, record
        why = self._core.scope.refuses(site, url, exempt=False) or "no fetched page has linked to it"
        raise Refusal(Code.NOT_FOUND, f"{urls[0]} is not in the store: {why}")

    def _url_info(self, site: Site, url: str, record: Url) -> pb.UrlInfo:
        core, host = self._core, self._core.queues.hosts.read(site.key)
        info = pb.UrlInfo(
            url=url,
            dispatcher=self._node.name,
            standing=record.standing or "queued",
            detail=record.detail,
            kind=Kind(record.kind).name.lower(),
            seed=bool(record.flags & records.SEED),
            depth=record.depth,
            found_on=record.via,
            http_status=record.status,
            next_visit=_time(record.number / 1000 if record.band == records.TIMED else 0),
            fetched_at=_time(record.fetch.at if record.fetch else 0),
        )
        if record.band >= 0:
            why = self.paused() or waits_for(self._node, site.key, host)
            info.detail = f"waits: {why}" if why else "waits for its turn"
        if record.fetch:
            page_type, info.visits, info.changes, rate = core.planner.describe(
                record.fetch.history, core.queues.memories.read(site.key).site
            )
            info.warc_file, info.page_type = record.fetch.file, page_type.name.lower()
            info.changes_per_day = float(f"{rate:.3g}")
        return info

    def get_url(self, request: pb.UrlRequest) -> pb.UrlInfo:
        return self._url_info(*self._known(request))

    def refetch(self, request: pb.UrlRequest) -> pb.UrlInfo:
        site, url, record = self._known(request, to_change=True)
        record.tries = 0
        if origin := self._core.queues.hosts.edit(site.key).origins.get(site.origin):
            origin.down_until = 0
            origin.robots_at *= not record.standing.startswith(records.LEFT_OUT)
        self._core.queues.requeue(site, url, record, self._node.clock(), records.URGENT_BAND)
        self._node.commit()
        return self._url_info(site, url, record)

    def forget(self, request: pb.UrlRequest) -> pb.UrlInfo:
        site, url, record = self._known(request, to_change=True)
        self._core.queues.remove(site, url, record)
        self._node.links.forget()
        self._node.commit()
        return pb.UrlInfo(url=url, dispatcher=self._node.name, standing="forgotten")

    def get_host(self, request: pb.HostRequest) -> pb.HostInfo:
        core, site = self._core, self._site(url_in(request.host)[0], to_change=False)
        if core.store.get(keys.HOST + site.key) is None:
            raise Refusal(Code.NOT_FOUND, f"no URL of {site.host} is in the store")
        host = core.queues.hosts.read(site.key)
        waiting = self.paused() or waits_for(self._node, site.key, host)
        has_work = core.work_at(site.key, host) < math.inf
        state = f"waits: {waiting}" if waiting and has_work else "ready" if host.bands else "idle"
        info = pb.HostInfo(
            host=site.host,
            dispatcher=self._node.name,
            address=host.address,
            state="leased" if site.key in self._node.leases.by_host else state,
            ready_at=_time(core.ready_at(site.key, host)),
            queued=host.urls.get(records.QUEUED, 0),
            failed=failed_of(host.urls),
            urls=named(host.urls),
            rules=_rules(site.domain, core.rules.of(site.key)),
        )
        info.delay.FromMilliseconds(round(min(core.gap_s(site.key, host), 1e9) * 1000))
        for name, origin in host.origins.items():
            failure = f"{origin.standing} ({origin.detail})" if origin.detail else origin.standing
            about = info.origins.add(origin=name, robots_fetched_at=_time(origin.robots_at), failure=failure)
            about.crawl_delay.FromMilliseconds(round(min(origin.crawl_delay_s, 1e9) * 1000))
        for pattern, verdict, pages, repeats in traps.listing(core.queues.memories.read(site.key).patterns):
            info.traps.add(pattern=pattern, verdict=verdict.name.lower(), pages=pages, repeats=repeats)
        return info

    def list_hosts(self, request: pb.ListHostsRequest) -> pb.ListHostsReply:
        """One more than a page, so that the caller can tell whether another follows."""
        leaders = self._core.errors if request.order_by == "errors" else self._core.backlogs
        number, _, name = request.page_token.partition(" ")
        rows = [row for row in leaders.top() if not number or row > (-int(number), name)]
        del rows[page_size(request.page_size) + 1 :]
        return pb.ListHostsReply(hosts=[pb.HostCount(host=h, dispatcher=self._node.name, urls=-n) for n, h in rows])

    def set_rules(self, text: str, changes: dict[str, float | None], actor: str, reason: str) -> pb.Rules:
        domain = domain_in(text, self._node.agreement.suffixes) if text else ""
        for name, value in changes.items():
            rule = peer.Rule(domain=domain, name=name, value=value, actor=actor, reason=reason[:500])
            self._node.facts.add_rule(rule, self._node.clock())
        self._node.commit()
        rules = _rules(domain, self._core.rules.of(point_of(domain)))
        if domain[-1:].isalpha() and self._node.agreement.suffixes.domain_of(f"www.{domain}") != domain:
            rules.note = "it is a public suffix, so the names under it are domains of their own, and not covered"
        return rules

    def list_rules(self, request: pb.ListRulesRequest) -> pb.ListRulesReply:
        rules = {r.latest.domain: r for r in self._core.rules.by_point.values() if r.in_force}
        domains, size = sorted(domain for domain in rules if domain >= request.page_token), page_size(request.page_size)
        return pb.ListRulesReply(
            rules=[_rules(domain, rules[domain]) for domain in domains[:size]],
            next_page_token=domains[size] if len(domains) > size else "",
        )
