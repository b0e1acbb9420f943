"""Passes over many hosts or URLs. Each works a slice at a time, skips what is no longer ours, and can be repeated."""

from collections.abc import Callable, Iterable, Iterator

from crawler.base.kinds import Kind
from dispatcher.frontier.core import Chore, Core
from dispatcher.frontier.intake import drop_validators
from dispatcher.frontier.leases import Leases
from dispatcher.frontier.origins import Site
from dispatcher.frontier.tasks import TRAP
from dispatcher.store import keys, records
from dispatcher.store.keys import Span
from dispatcher.store.records import FAILED, FETCHED, LEFT_OUT, OTHER_FORM, SET_ASIDE, Host, Url

Clock = Callable[[], float]


def hosts_in(core: Core, spans: Iterable[Span]) -> Iterator[list[tuple[bytes, Host]]]:
    for span in spans:
        for rows in core.store.slices(*keys.bounds(keys.HOST, span)):
            yield [(key[1:], records.decode_host(value)) for key, value in rows]


def survey(core: Core, leases: Leases, spans: list[Span], retry: Clock | None = None) -> Chore:
    """Put hosts on the schedule; with `retry`, what failed for a passing reason is queued again."""
    for hosts in hosts_in(core, spans):
        for key, host in hosts:
            leases.offer(key, host)
            core.rank_host(key, host)
            alive = [(origin.failures, name) for name, origin in host.origins.items() if not origin.down_until]
            if alive and FETCHED in host.urls:
                leases.outage.recall(key, min(alive)[1])
        yield
        if retry:
            yield from pardon(core, [key for key, host in hosts if host.timers], retry)


def pardon(core: Core, hosts: list[bytes], clock: Clock) -> Chore:
    effort = 0
    for key in hosts:
        if not core.works(key):
            continue
        for origin in core.queues.hosts.edit(key).origins.values():
            origin.failures, origin.down_until = 0, 0
        for rows in core.store.slices(*keys.under(keys.TIMER + key + b"\0"), 500):
            for row, _ in rows:
                site = core.sites.of(url := keys.split_timer(key, row)[1])
                record = core.queues.get(site, url)
                if site.local and record and _deserves_retry(core, site, record):
                    record.tries = 0
                    core.queues.requeue(site, url, record, clock())
            if (effort := effort + len(rows) + 5) >= 500:
                effort = 0
                yield
    yield


def _deserves_retry(core: Core, site: Site, record: Url) -> bool:
    if record.standing == OTHER_FORM:  # unless another form has answered
        return not core.queues.domains.read(site.point).fetched
    return bool(record.tries) or record.standing.startswith((FAILED, SET_ASIDE, LEFT_OUT))


def _requeue(core: Core, span: Span, clock: Clock, wanted: Callable[[Url], bool]) -> Chore:
    for rows in core.store.slices(*keys.bounds(keys.URL, span)):
        now = clock()
        for key, value in rows:
            site, record = core.sites.of(url := key[17:].decode()), records.decode_url(value)
            if site.local and record.band < 0 and wanted(record):
                core.queues.requeue(site, url, record, now)
        yield


def refresh(core: Core, clock: Clock) -> Chore:
    """Queue every URL that has not been fetched since the pass began."""
    began = core.ledger.refresh_at
    return _requeue(core, keys.EVERYTHING, clock, lambda record: not record.fetch or record.fetch.at < began)


def reread(core: Core, clock: Clock) -> Chore:
    """A setting has widened: queue what it left out, and the pages whose links it withheld."""

    def wanted(record: Url) -> bool:
        # A sitemap is read only as far as the domain's limit can use.
        if (record.withheld | records.BY_LIMIT * (record.kind == Kind.SITEMAP)) & core.ledger.reread:
            drop_validators(record)
            return True
        return record.standing.startswith(LEFT_OUT) and record.standing != OTHER_FORM

    if core.ledger.reread & records.BY_LIMIT:  # an owner may have refused what was sent
        for rows in core.store.slices(*keys.under(keys.SENT)):
            core.store.pending.update(dict.fromkeys(key for key, _ in rows))
            yield
    yield from _requeue(core, keys.EVERYTHING, clock, wanted)
    core.ledger.reread = 0


def release_traps(core: Core, point: bytes, clock: Clock) -> Chore:
    return _requeue(core, (point, point), clock, lambda record: record.standing == LEFT_OUT + TRAP)
