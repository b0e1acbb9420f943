"""The state that all of a dispatcher's decisions share, and the rule for when a host may next be asked."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

from crawler.base.politeness import rest_s
from crawler.base.settings import CrawlSettings
from dispatcher.exchange.agreement import Agreement
from dispatcher.frontier.leaders import Leaders
from dispatcher.frontier.origins import Site, Sites
from dispatcher.frontier.queues import Queues
from dispatcher.frontier.revisit import Planner
from dispatcher.frontier.rules import Rules
from dispatcher.frontier.scope import Scope
from dispatcher.store import records
from dispatcher.store.records import Host, Ledger, Url
from dispatcher.store.store import Store

RETRY_S = (2, 8, 30)
_FAILURES = (records.FAILED, records.SET_ASIDE)
Chore = Iterator[None]  # long work, which yields wherever a commit and other work may go between


def later_s(failures: int) -> float:
    """The wait once the quick retries are spent: an hour, doubling to about 40 days."""
    return 3600.0 * 2.0 ** min(max(failures - len(RETRY_S) - 1, 0), 10)


def crawl_delay_s(host: Host) -> float:
    return max([origin.crawl_delay_s for origin in host.origins.values()]) if host.origins else 0


def failed_of(urls: dict[str, int]) -> int:
    return sum([n for standing, n in urls.items() if standing and standing.startswith(_FAILURES)])


class Core:
    def __init__(self, store: Store, ledger: Ledger, agreement: Agreement, revisits: bool) -> None:
        self.store, self.ledger, self.agreement, self.revisits = store, ledger, agreement, revisits
        self.settings: CrawlSettings = agreement.config.crawl
        self.planner = Planner(agreement.config.revisit, ledger.load)
        self.sites = Sites(agreement)
        self.queues = Queues(store, ledger)
        self.scope = Scope(store, self.settings)
        self.rules = Rules(store)
        self.backlogs, self.errors = Leaders(), Leaders()
        self.chores: deque[Chore] = deque()
        self.url_log: list[dict[str, Any]] = []

    def count(self, name: str, by: float = 1) -> None:
        self.ledger.counts[name] = self.ledger.counts.get(name, 0) + by

    def works(self, key: bytes) -> bool:
        return self.agreement.map.worker(key[:16]) == self.agreement.name

    def delay_s(self, key: bytes) -> float:
        delay = self.rules.of(key).delay
        return self.settings.delay if delay is None else delay

    def gap_s(self, key: bytes, host: Host) -> float:
        return rest_s(self.delay_s(key), crawl_delay_s(host), host.response_s)

    def ready_at(self, key: bytes, host: Host) -> float:
        return max(host.ready_at, max(host.last_at, self.ledger.quiet_until) + self.gap_s(key, host))

    def work_at(self, key: bytes, host: Host) -> float:
        """When the host both has work and may be asked; infinity if it has none."""
        if not (host.bands or host.timers):
            return math.inf
        return max(self.ready_at(key, host), 0 if host.bands else host.timer_ms / 1000 + 1e-4)

    def rank_host(self, key: bytes, host: Host) -> None:
        self.backlogs.note(key, host.urls.get(records.QUEUED, 0))
        self.errors.note(key, failed_of(host.urls))

    def settle(
        self, site: Site, url: str, record: Url, standing: str, now: float, due: float | None = None, detail: str = ""
    ) -> None:
        """End a URL's turn without a response."""
        self.queues.take_out(site, url, record)
        record.serial += 1
        record.detail = detail
        self.queues.put(site, url, record, standing, due)
        self.note_example(standing, url, detail)
        self.url_log.append({"time": now, "url": url, "reason": standing, "detail": detail, "via": record.via})

    def note_example(self, standing: str, url: str, detail: str) -> None:
        if len(self.ledger.examples) < 200 or standing in self.ledger.examples:
            self.ledger.examples[standing] = f"{url[:200]}: {detail}" if detail else url[:200]
