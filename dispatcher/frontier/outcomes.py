"""What a report changes. An outcome counts only if its URL's serial is still the one that was leased."""

from crawler.base.kinds import Kind, PageType
from crawler.base.urls import canonical
from crawler.wire import spider_pb2 as pb
from dispatcher.exchange.links import Links
from dispatcher.exchange.locality import commit_counts
from dispatcher.frontier import failures, traps
from dispatcher.frontier.core import RETRY_S, Core, later_s
from dispatcher.frontier.intake import Lead
from dispatcher.frontier.leases import Lease, Leases
from dispatcher.frontier.origins import Site
from dispatcher.frontier.queues import awaits_limit
from dispatcher.frontier.revisit import Visit
from dispatcher.frontier.tasks import ROBOTS_S, robots_key, robots_of
from dispatcher.store import keys, records
from dispatcher.store.records import FAILED, FETCHED, LEFT_OUT, QUEUED, REDIRECTED, Fetch, Host, Partial, Url
from dispatcher.store.store import encode

_PAGE_TYPES = tuple(PageType)
_GONE = (404, 410)


class Outcomes:
    def __init__(self, core: Core, leases: Leases, links: Links) -> None:
        self._core, self._leases, self._links = core, leases, links

    def apply(self, report: pb.LeaseReport, now: float) -> None:
        """A report on a lease that has expired, or that a restart forgot, still counts."""
        core, lease = self._core, self._leases.by_id.get(report.id)
        key = core.sites.of(f"http://{report.host}/").key
        if not (lease or core.works(key)):
            return
        host = core.queues.hosts.edit(key)
        host.address = report.address or host.address
        if report.requested:
            host.last_at, host.response_s = now, report.response_s
            host.ready_at = max(host.ready_at, now + report.rest_s)
        for origin in report.origins:
            site = core.sites.of(origin.origin + "/")
            if not origin.HasField("failure"):
                self._robots(site, host, origin, now)
            elif lease:
                host.lost = 2 * bool(host.singles)
                failures.origin_failed(core, self._leases.outage, self._links, site, lease, origin.failure, now)
        for outcome in report.outcomes:
            self._outcome(report.id, lease, host, outcome, now)
        if report.HasField("busy_s"):
            failures.rest_busy(host, report.busy_s, now)
        if report.done and lease:
            self._leases.end(lease, now, requested=report.requested)

    def _answered(self, site: Site, host: Host, now: float) -> records.Origin:
        failures.answered(self._core, self._leases.outage, site, now)
        origin = failures.origin_of(host, site)
        origin.failures = origin.broken = 0
        origin.standing = origin.detail = ""
        return origin

    def _robots(self, site: Site, host: Host, outcome: pb.OriginOutcome, now: float) -> None:
        origin = self._answered(site, host, now)
        origin.robots_at, origin.crawl_delay_s, origin.down_until = now, outcome.crawl_delay_s, 0
        origin.has_rules, origin.has_sitemaps = bool(outcome.rules), bool(outcome.sitemaps)
        if outcome.rules or outcome.sitemaps:
            self._core.store.pending[robots_key(site)] = encode(records.Robots(outcome.rules, list(outcome.sitemaps)))

    def _outcome(self, lease_id: int, lease: Lease | None, host: Host, outcome: pb.Outcome, now: float) -> None:
        core, url = self._core, outcome.url
        site = core.sites.of(url)
        record = core.queues.get(site, url)
        if record is None or record.serial != outcome.serial:
            return
        tally = Partial(lease_id)
        if outcome.part or outcome.more:
            partial_key = keys.PARTIAL + site.point + url.encode()
            if (value := core.store.get(partial_key)) and (saved := records.decode(value, Partial)).lease == lease_id:
                tally = saved
            if outcome.part != tally.parts:
                return  # a repeat, or a part after one that was lost: the URL stays queued
            tally.parts += 1
            core.store.pending[partial_key] = None
        if outcome.status:
            self._links.follow(site, record, outcome, tally, now)
            if core.revisits and outcome.dates:
                self._claims(outcome, now)
        if outcome.more:
            core.store.pending[partial_key] = encode(tally)
            return
        if lease:
            self._leases.answer(lease)
        if outcome.status:
            self._fetched(site, url, record, host, outcome, tally, now)
        else:
            self._unfetched(site, url, record, host, outcome.failure, now)
        if host.singles or host.lost:
            host.singles = max(host.singles - 1, 0)
            host.lost = 2 * bool(host.singles)

    def _claims(self, outcome: pb.Outcome, now: float) -> None:
        core = self._core
        for url, modified in outcome.dates.items():
            site = core.sites.of(url)
            record = core.queues.get(site, url) if site.local else None
            if record and record.fetch and record.band == records.TIMED:
                if core.planner.claim(record.fetch.history, core.queues.memories.edit(site.key).site, modified, now):
                    core.queues.requeue(site, url, record, now)
                else:
                    core.queues.save(site, url, record)

    def _unfetched(self, site: Site, url: str, record: Url, host: Host, failure: pb.Failure, now: float) -> None:
        core = self._core
        if failure.fault == pb.FAULT_UNWANTED:
            due = now + 7 * ROBOTS_S if core.revisits else None
            return core.settle(site, url, record, LEFT_OUT + failure.reason, now, due, failure.detail)
        record.tries += 1
        standing, due = FAILED + failure.reason, now + later_s(record.tries) if core.revisits else None
        if failure.fault == pb.FAULT_BROKEN:
            failures.no_answer(self._leases.outage, site, host)
            record.tries -= self._leases.outage.down
            standing, due = _retry(record, standing, now)
        return core.settle(site, url, record, standing, now, due, failure.detail or failure.reason)

    def _fetched(
        self, site: Site, url: str, record: Url, host: Host, outcome: pb.Outcome, tally: Partial, now: float
    ) -> None:
        core, status = self._core, outcome.status
        origin = self._answered(site, host, now)
        core.queues.take_out(site, url, record)
        record.serial += 1
        record.status, record.detail = status, "; ".join(outcome.notes)
        record.flags &= ~(records.URGENT | records.BARE)
        for note in outcome.notes:
            core.count(f"note.{note}")
        tally.counts["pages"], tally.counts["bytes"] = 1, outcome.size
        if status >= 500 or status in (408, 429):
            record.tries += 1
            standing, due = _retry(record, f"{FAILED}HTTP {status}", now)
        else:
            host.strikes = record.tries = 0
            standing, due = self._learn(site, url, record, outcome, tally, now)
        if outcome.set_cookie and outcome.redirect == url and not record.flags & records.COOKIE:
            record.flags |= records.COOKIE
            standing, due = QUEUED, now
        core.queues.put(site, url, record, standing, due)
        commit_counts(core.ledger, tally.counts)
        if standing.startswith(FAILED):
            core.note_example(standing, url, "")
        core.url_log.append(
            {"time": now, "url": url, "status": status, "size": outcome.size, "type": outcome.media_type,
             "via": record.via, "file": outcome.file, **({"note": record.detail} if record.detail else {})}
        )  # fmt: skip
        if core.ledger.refresh_at and (changes := [name[7:] for name in tally.counts if name.startswith("change.")]):
            core.url_log[-1]["change"] = changes[0]
        if outcome.set_cookie and record.redirects and outcome.redirect == record.via:
            self._back_with_cookie(record.via, now)
        if origin.has_sitemaps and record.kind == Kind.PAGE:
            origin.has_sitemaps = False
            self._queue_sitemaps(site, now)

    def _learn(
        self, site: Site, url: str, record: Url, outcome: pb.Outcome, tally: Partial, now: float
    ) -> tuple[str, float | None]:
        """Keep the version, and plan the next visit."""
        core, version, last = self._core, outcome.version, record.fetch
        status, memory = version.status, core.queues.memories.edit(site.key)
        good, was_good = 200 <= status < 300, last is not None and 200 <= last.status < 300
        changed = last is not None and outcome.changed
        if good or (was_good and status in _GONE):
            change = "gone" if not good else "new" if not was_good else "changed" if changed else "unchanged"
            tally.counts[f"change.{change}"] = 1
        if good and awaits_limit(record):
            record.flags |= records.COUNTED
            core.queues.domains.edit(site.point).fetched += 1
            if outcome.sketch:
                sample = not core.revisits and traps.is_sampled(url) and not traps.is_watched(memory.patterns)
                traps.observe(memory.patterns, url, outcome.sketch, outcome.soft_error, traps.SAMPLE if sample else 1)
        page_type = _PAGE_TYPES[outcome.page_type]
        if last and outcome.status == 304:
            page_type = core.planner.describe(last.history, memory.site)[0]
        else:
            record.withheld = tally.withheld
        visit = Visit(url, page_type, changed, tally.new_links, outcome.modified or None, status in _GONE)
        history = core.planner.observe(last.history if last else None, memory.site, visit, now)
        file = last.file if last and outcome.revisit else outcome.file
        record.status = status
        record.fetch = Fetch(
            now, status, version.date, version.digest, version.fingerprint, version.etag, version.last_modified, file,
            history,
        )  # fmt: skip
        standing = FETCHED if good else REDIRECTED if outcome.redirect else f"{FAILED}HTTP {status}"
        return standing, core.planner.plan(history, memory.site, now) if core.revisits else None

    def _back_with_cookie(self, url: str, now: float) -> None:
        """A page sent us away for a cookie, and that page sent us back."""
        site = self._core.sites.of(url)
        record = self._core.queues.get(site, url) if site.local else None
        if record and not record.flags & records.COOKIE:
            record.flags |= records.COOKIE
            self._core.queues.requeue(site, url, record, now, records.URGENT_BAND)

    def _queue_sitemaps(self, site: Site, now: float) -> None:
        core = self._core
        lead = Lead("", 1, Kind.SITEMAP.value, 0, 0, records.EXEMPT)
        for text in robots_of(core, site).sitemaps:
            if isinstance(url := canonical(text), str):
                self._links.route(core.sites.of(url), url, lead, now)


def _retry(record: Url, failed: str, now: float) -> tuple[str, float | None]:
    if record.tries <= len(RETRY_S):
        return QUEUED, now + RETRY_S[max(record.tries - 1, 0)]
    return failed, now + later_s(record.tries)
