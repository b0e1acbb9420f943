"""Choosing a lease's URLs. Those that today's settings, a trap or a dead origin rule out are settled on the way."""

from crawler.base.kinds import Kind
from crawler.wire import spider_pb2 as pb
from dispatcher.frontier import traps
from dispatcher.frontier.core import Core
from dispatcher.frontier.intake import pages_left, queue_bound, queue_room
from dispatcher.frontier.origins import Site
from dispatcher.frontier.queues import awaits_limit
from dispatcher.frontier.scope import DOMAIN_FULL, NO_SITEMAPS
from dispatcher.store import keys, records
from dispatcher.store.records import LEFT_OUT, Host, Url

ROBOTS_S = 24 * 3600
TRAP = "a trap"
_MAX_BYTES = 400_000


def choose(
    core: Core, key: bytes, host: Host, lease: pb.HostLease, limit: int, room: int, now: float
) -> tuple[int, int]:
    """Add up to `limit` tasks, of which `room` may use up the domain's pages. Returns (those, URLs looked at)."""
    pages = size = sitemaps = 0
    urls = core.queues.head(key, host, now, limit)
    rules = core.rules.of(key)
    patterns = None if rules.ignore_traps else core.queues.memories.read(key).patterns
    study_all = core.revisits or (patterns is not None and traps.is_watched(patterns))
    origins: set[str] = set()
    for url in urls:
        site = core.sites.of(url)
        record = core.queues.get(site, url)
        assert record is not None
        if _ruled_out(core, site, url, record, host, patterns, now):
            continue
        if size > _MAX_BYTES:
            break
        if record.kind == Kind.SITEMAP and not record.fetch and (sitemaps := sitemaps + 1) > 1:
            break  # the first may give all the pages that the domain's limit can use
        if awaits_limit(record):
            if pages >= room:
                break
            pages += 1
        if site.origin not in origins:
            origins.add(site.origin)
            size += _add_origin(core, site, host, lease, now)
        task = lease.tasks.add(url=url, serial=record.serial, kind=record.kind)
        size += len(url)
        if study_all or record.fetch or traps.is_sampled(url):
            task.study = True
        if record.kind == Kind.SITEMAP and not record.fetch:
            task.max_links = min(queue_bound(core, site), 2**31)
        if last := record.fetch:
            version, task.earlier_file = task.earlier, last.file
            version.status, version.date, version.digest = last.status, last.date, last.digest
            version.fingerprint, version.etag, version.last_modified = last.fingerprint, last.etag, last.last_modified
            if last.at < rules.unblocked_at:
                version.date = ""  # so it is fetched and archived whole
    return pages, len(urls)


def _ruled_out(
    core: Core, site: Site, url: str, record: Url, host: Host, patterns: traps.Patterns | None, now: float
) -> bool:
    origin = host.origins.get(site.origin)
    if origin and origin.down_until > now:
        core.settle(site, url, record, origin.standing, now, origin.down_until, origin.detail)
        return True
    if origin and origin.failures and origin.retry_at > now:
        core.queues.take_out(site, url, record)
        core.queues.put(site, url, record, record.standing, origin.retry_at)
        return True
    reason = ""
    if not record.flags & records.SEED:
        reason = core.scope.refuses_all(record.kind, record.depth, record.hops, record.redirects)
        reason = reason or core.scope.refuses(site, url, bool(record.flags & records.EXEMPT))
        if not core.settings.sitemaps and record.kind == Kind.SITEMAP and record.depth:  # at 0, a seed lists it
            reason = NO_SITEMAPS
        if not reason and patterns and record.kind == Kind.PAGE and not record.fetch:
            verdict = traps.verdict(patterns, url)
            if verdict is traps.Verdict.STOPPED:
                reason = TRAP
            elif verdict is traps.Verdict.SUSPECT and 0 <= record.band < records.LAST_BAND:
                core.queues.requeue(site, url, record, now, records.LAST_BAND)
                return True
    if not reason and awaits_limit(record) and pages_left(core, site.point) <= 0:
        reason = DOMAIN_FULL
    if not reason and record.kind == Kind.SITEMAP and not record.fetch and queue_room(core, site) <= 0:
        reason = DOMAIN_FULL
    if reason:
        core.settle(site, url, record, LEFT_OUT + reason, now)
    return bool(reason)


def _add_origin(core: Core, site: Site, host: Host, lease: pb.HostLease, now: float) -> int:
    origin, rules = host.origins.get(site.origin), b""
    fresh = origin is not None and 0 <= now - origin.robots_at < ROBOTS_S
    if origin and fresh and origin.has_rules:
        rules = robots_of(core, site).rules
    lease.origins.add(origin=site.origin, fetch_robots=not fresh, rules=rules)
    return len(rules)


def robots_key(site: Site) -> bytes:
    return keys.ROBOTS + site.point + site.origin.encode()


def robots_of(core: Core, site: Site) -> records.Robots:
    value = core.store.get(robots_key(site))
    assert value is not None
    return records.decode(value, records.Robots)
