"""Taking in a link to a host of ours: a new URL is queued, and a known one only if it has come to matter more."""

from dataclasses import dataclass

from crawler.base.kinds import Kind
from dispatcher.frontier.core import Core
from dispatcher.frontier.origins import Site
from dispatcher.frontier.queues import band_of, takes_room
from dispatcher.frontier.scope import DOMAIN_FULL
from dispatcher.store import records
from dispatcher.store.records import BARE, EXEMPT, SEED, URGENT, Url

SEED_RANK, _REQUISITE_RANK = -1, 1 << 30
_REQUISITE = Kind.REQUISITE.value
NEW, KNOWN, REFUSED = 1, 0, -1


@dataclass(slots=True)
class Lead:
    """How a URL was reached. The links of one kind on one page share it."""

    via: str = ""
    depth: int = 0
    kind: int = 0
    hops: int = 0
    redirects: int = 0
    flags: int = 0


def rank(core: Core, link: Lead | Url) -> int:
    """A link matters more than another to the same URL if this is lower."""
    if link.flags & SEED:
        return SEED_RANK
    return _REQUISITE_RANK if link.kind == _REQUISITE else 0 if core.settings.max_depth is None else link.depth


def admit(core: Core, site: Site, url: str, lead: Lead, now: float, insist: bool = False) -> int:
    """With `insist`, a URL that already waits goes ahead of the backlog."""
    queues = core.queues
    record = None if queues.is_new(site) else queues.get(site, url)
    if record is None:
        record = Url(lead.via, lead.depth, lead.kind, lead.hops, lead.redirects, lead.flags)
        if takes_room(record) and queue_room(core, site) <= 0:
            core.count(f"links.{DOMAIN_FULL}")
            return REFUSED
        queues.put_in_band(site, url, record, band_of(record), now)
        return NEW
    if rank(core, lead) < rank(core, record):
        _promote(core, site, url, record, lead, now)
    elif insist and record.band > records.URGENT_BAND:
        queues.requeue(site, url, record, now, records.URGENT_BAND)
    return KNOWN


def pages_left(core: Core, point: bytes) -> int:
    return core.settings.max_pages_per_domain - core.queues.domains.read(point).fetched


def queue_bound(core: Core, site: Site) -> int:
    """How many pages a domain may have queued. Some will fail, so it is more than the domain may still fetch."""
    left = pages_left(core, site.point)
    return 2 * left + 100 if left > 0 else 0


def queue_room(core: Core, site: Site) -> int:
    return queue_bound(core, site) - core.queues.domains.read(site.point).queued


def _promote(core: Core, site: Site, url: str, record: Url, lead: Lead, now: float) -> None:
    regained = records.AS_REQUISITE | records.BY_DEPTH | (records.AS_NO_SEED if lead.flags & SEED else 0)
    if core.settings.max_depth is not None and lead.depth < record.depth:
        regained |= records.AS_DEEPER  # what it links to is now less deep too
    again = record.withheld & regained or record.standing.startswith(records.LEFT_OUT) or record.band >= 0
    due = record.number / 1000 if record.band == records.TIMED else None
    core.queues.take_out(site, url, record)
    record.flags = record.flags & ~(EXEMPT | BARE | URGENT) | lead.flags
    record.depth, record.kind, record.hops, record.redirects = lead.depth, lead.kind, lead.hops, lead.redirects
    if again:
        drop_validators(record)
        core.queues.put_in_band(site, url, record, band_of(record), now)
    else:
        core.queues.put(site, url, record, record.standing, due)


def drop_validators(record: Url) -> None:
    """Make the next fetch bring the body, and with it the links."""
    if record.fetch:
        record.fetch.etag = record.fetch.last_modified = ""
