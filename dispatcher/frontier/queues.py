"""Each host's URLs on disk: discoveries in bands, and retries and revisits on timers.

A URL waits in at most one place, which its record names, and stays there until its outcome is committed. A band is
a run of numbered keys that is read by number, so no read walks over deleted keys.
"""

import itertools
from collections.abc import Iterator

from crawler.base.kinds import Kind
from dispatcher.frontier.origins import Site
from dispatcher.store import keys, records
from dispatcher.store.records import NOWHERE, QUEUED, TIMED, Domain, Host, Ledger, Memory, Table, Url
from dispatcher.store.store import Store, encode

_LIMITED = (Kind.PAGE.value, Kind.FEED.value)


def band_of(record: Url) -> int:
    if record.flags & records.URGENT:
        return records.URGENT_BAND
    if record.kind == Kind.REQUISITE:
        return records.REQUISITE_BAND
    return records.DEPTH_BAND + min(record.depth, 40)


def awaits_limit(record: Url) -> bool:
    """Whether fetching it would use up one of its domain's pages."""
    return record.kind in _LIMITED and not record.flags & records.COUNTED


def takes_room(record: Url) -> bool:
    """Whether it counts toward the bound on its domain's queue while it waits."""
    return record.kind in _LIMITED and not record.flags & (records.COUNTED | records.SEED)


def count(tally: dict[str, int], name: str, by: int) -> None:
    if total := tally.get(name, 0) + by:
        tally[name] = total
    else:
        tally.pop(name, None)


class Queues:
    def __init__(self, store: Store, ledger: Ledger) -> None:
        self._store, self._pending, self._ledger = store, store.pending, ledger
        self.hosts = Table(store, keys.HOST, Host, 50_000)
        self.domains = Table(store, keys.DOMAIN, Domain, 50_000)
        self.memories = Table(store, keys.MEMORY, Memory, 20_000)
        self.tables = (self.hosts, self.domains, self.memories)

    def is_new(self, site: Site) -> bool:
        """Whether the store has no URL of this host."""
        return not self.hosts.read(site.key).urls

    def get(self, site: Site, url: str) -> Url | None:
        value = self._store.get(b"U" + site.point + url.encode())
        return None if value is None else records.decode_url(value)

    def save(self, site: Site, url: str, record: Url) -> None:
        self._pending[b"U" + site.point + url.encode()] = encode(record)

    def take_out(self, site: Site, url: str, record: Url) -> None:
        """Stop counting and queueing a record, so that it can be changed. One of the `put` methods must follow."""
        host = self._count(site, record, -1)
        if record.band == TIMED:
            self._pending[keys.timer(site.key, record.number, url)] = None
            host.timers -= 1
        elif record.band != NOWHERE:
            self._pending[keys.queue(site.key, record.band, record.number)] = None
            run = host.bands[record.band]
            run[0] += run[0] == record.number
            run[2] -= 1
            if not run[2]:
                del host.bands[record.band]
        record.band, record.number = NOWHERE, 0

    def put_in_band(self, site: Site, url: str, record: Url, band: int, now: float) -> None:
        record.standing = QUEUED
        host = self._count(site, record, 1)
        if not host.ready_at:
            host.ready_at = now
        run = host.bands.get(band) or host.bands.setdefault(band, [0, 0, 0])
        record.band, record.number = band, run[1]
        self._pending[keys.queue(site.key, band, run[1])] = url.encode()
        run[1] += 1
        run[2] += 1
        self.save(site, url, record)

    def put(self, site: Site, url: str, record: Url, standing: str, due: float | None) -> None:
        record.standing = standing
        host = self._count(site, record, 1)
        if due is not None:
            record.band, record.number = TIMED, min(int(due * 1000) + 1, 2**47)
            self._pending[keys.timer(site.key, record.number, url)] = b""
            host.timer_ms = min(host.timer_ms, record.number) if host.timers else record.number
            host.timers += 1
        self.save(site, url, record)

    def requeue(self, site: Site, url: str, record: Url, now: float, band: int | None = None) -> None:
        self.take_out(site, url, record)
        self.put_in_band(site, url, record, band_of(record) if band is None else band, now)

    def remove(self, site: Site, url: str, record: Url) -> None:
        self.take_out(site, url, record)
        self.domains.edit(site.point).fetched -= bool(record.flags & records.COUNTED)
        self._pending[b"U" + site.point + url.encode()] = None

    def _count(self, site: Site, record: Url, by: int) -> Host:
        host = self.hosts.edit(site.key)
        count(host.urls, record.standing, by)
        count(self._ledger.urls, record.standing, by)
        if not record.standing and takes_room(record):
            self.domains.edit(site.point).queued += by
        return host

    def head(self, key: bytes, host: Host, now: float, limit: int) -> list[str]:
        """The URLs to fetch next: due timers and discoveries by turns, so that neither starves the other.

        The host's timers must not have changed since the last commit.
        """
        due = self._due(key, host, now, limit)
        found = list(itertools.islice(self._discoveries(key, host), limit))
        if not (due and found):
            return due or found
        pairs = itertools.zip_longest(*((due, found) if host.turns % 2 else (found, due)))
        return [url for pair in pairs for url in pair if url][:limit]

    def _discoveries(self, key: bytes, host: Host) -> Iterator[str]:
        for band, run in sorted(host.bands.items()):
            left = run[2]
            for number in range(run[0], run[1]):
                if value := self._store.get(keys.queue(key, band, number)):
                    yield value.decode()
                    if not (left := left - 1):
                        break
                elif number == run[0]:
                    run[0] += 1

    def _due(self, key: bytes, host: Host, now: float, limit: int) -> list[str]:
        if not host.timers or host.timer_ms > now * 1000:
            return []
        rows = self._store.scan(keys.timer(key, host.timer_ms), keys.timer(key, 2**48 - 1), min(limit, host.timers))
        timers = [keys.split_timer(key, row) for row, _ in rows]
        host.timer_ms = timers[0][0]
        return [url for due_ms, url in timers if due_ms <= now * 1000]
