"""Trouble with a whole origin or host, which costs one wait and not one for each URL."""

from crawler.base.seeds import Seed
from crawler.base.urls import canonical
from crawler.wire import spider_pb2 as pb
from dispatcher.exchange.links import Links
from dispatcher.frontier.chores import pardon
from dispatcher.frontier.core import RETRY_S, Core, later_s
from dispatcher.frontier.leases import Lease
from dispatcher.frontier.origins import Site
from dispatcher.frontier.outage import Outage
from dispatcher.store.records import BARE, FAILED, OTHER_FORM, SET_ASIDE, Host, Origin

MAX_RETRY_AFTER_S = 7 * 86400
_MAX_ORIGINS = 64


def origin_of(host: Host, site: Site) -> Origin:
    if (origin := host.origins.get(site.origin)) is None:
        if len(host.origins) >= _MAX_ORIGINS:
            del host.origins[next(iter(host.origins))]
        origin = host.origins[site.origin] = Origin()
    return origin


def rest_busy(host: Host, retry_after_s: float, now: float) -> None:
    host.strikes += 1
    rest_s = min(retry_after_s, MAX_RETRY_AFTER_S) or min(2.0 ** min(host.strikes, 12), 3600)
    host.ready_at = max(host.ready_at, now + rest_s)


def answered(core: Core, outage: Outage, site: Site, now: float) -> None:
    if pardoned := outage.answered(site.key, site.origin, now):
        core.chores.append(pardon(core, pardoned, lambda: now))


def no_answer(outage: Outage, site: Site, host: Host) -> None:
    """After a few in a row robots.txt is fetched again, and shows whether the origin is dead."""
    outage.failed(site.key)
    origin = origin_of(host, site)
    origin.broken += 1
    if origin.broken >= 3:
        origin.robots_at = 0


def origin_failed(
    core: Core, outage: Outage, links: Links, site: Site, lease: Lease, failure: pb.Failure, now: float
) -> None:
    host = core.queues.hosts.edit(site.key)
    spoke, our_fault = failure.reason.startswith("HTTP "), failure.reason == "out of file descriptors"
    if spoke:
        answered(core, outage, site, now)
    elif failure.fault != pb.FAULT_REFUSED and not our_fault:
        outage.failed(site.key, site.origin)
    if lease.probe or outage.down or our_fault:
        host.ready_at = max(host.ready_at, now + RETRY_S[0])
        return
    origin = origin_of(host, site)
    origin.failures += 1
    origin.standing, origin.detail = FAILED + failure.reason, failure.detail
    if failure.fault == pb.FAULT_BROKEN:
        origin.standing, origin.detail = SET_ASIDE + "robots.txt unreachable", failure.reason
    urls = [url for url in lease.urls if url.startswith(site.origin + "/")]
    if not spoke and failure.reason != "private address":
        urls = [url for url in urls if not _try_other_form(core, links, site, url, failure, now)]
    if failure.fault in (pb.FAULT_NO_NAME, pb.FAULT_REFUSED) or origin.failures > len(RETRY_S):
        origin.down_until = now + later_s(origin.failures)
    elif urls:
        origin.retry_at = now + RETRY_S[origin.failures - 1]
        if not any(other.robots_at and not other.failures for other in host.origins.values()):
            host.ready_at = max(host.ready_at, origin.retry_at)  # cheaper than a timer for each URL


def _try_other_form(core: Core, links: Links, site: Site, url: str, failure: pb.Failure, now: float) -> bool:
    """A seed without a scheme is tried with https, then http, then both again with "www."."""
    record = core.queues.get(site, url)
    if record is None or not record.flags & BARE:
        return False
    scheme, _, rest = url.partition("://")
    is_name = "." in site.host and not site.host.rpartition(".")[2].isdigit()
    if scheme == "http" and (rest.startswith("www.") or not is_name):
        return False
    if not isinstance(other := canonical(f"http://{rest}" if scheme == "https" else f"https://www.{rest}"), str):
        return False
    # It keeps a timer, in case every form failed for a passing reason.
    record.tries += 4
    core.settle(site, url, record, OTHER_FORM, now, now + 24 * later_s(record.tries), failure.detail or failure.reason)
    links.add_seeds([Seed(other, bare=True)], now)
    return True
