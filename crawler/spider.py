"""A spider works one lease: one request at a time, with a rest between."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass

import trio

from crawler.archivist import Archivist
from crawler.base.capture import Capture, Failure, Fault
from crawler.base.kinds import Kind
from crawler.base.politeness import rest_s
from crawler.base.process import clock
from crawler.base.settings import CrawlSettings
from crawler.base.urls import canonical, origin_of, parse_url
from crawler.fetch.fetcher import Fetcher
from crawler.outcomes import unfetched
from crawler.parse.dates import http_date
from crawler.parse.encodings import decoded
from crawler.parse.reading import interpret
from crawler.parse.robots import MAX_ROBOTS_BYTES, Robots
from crawler.wire import spider_pb2 as pb

_ROBOTS_REDIRECTS = 5
_OF_THE_ORIGIN = (Fault.UNREACHABLE, Fault.NO_NAME, Fault.REFUSED)
_FORBIDDEN = Failure(Fault.UNWANTED, "forbidden by robots.txt")
_unpack = functools.lru_cache(256)(Robots.unpack)
Finding = pb.Outcome | pb.OriginOutcome


@dataclass(frozen=True, slots=True)
class Tools:
    """What the spiders of a pool share."""

    settings: CrawlSettings
    fetcher: Fetcher
    archivist: Archivist
    hand_in: Callable[["Spider", Finding], None]
    is_behind: Callable[[], bool]  # whether findings pile up faster than they are reported


class Spider:
    def __init__(self, lease: pb.HostLease, tools: Tools, expires_at: float) -> None:
        self.lease, self._tools, self.expires_at = lease, tools, expires_at
        self.scope = trio.CancelScope()
        self._address, self._crawl_delay_s = lease.address, lease.crawl_delay_s
        self._last_task_at = clock() + lease.work_s
        self._began_at = self._ended_at = self._response_s = 0.0
        self._busy_s: float | None = None
        self._resting = False

    def hand_in(self, finding: Finding) -> None:
        self._tools.hand_in(self, finding)

    def renew(self, until: float) -> None:
        if self._last_task_at:
            self.expires_at = until

    def revoke(self, grace_s: float) -> None:
        """Begin nothing more, and let a fetch that is under way go on for a moment."""
        self._last_task_at = 0
        self.expires_at = min(self.expires_at, clock() + grace_s)
        if self._resting:
            self.scope.cancel()

    def report(self, report: pb.LeaseReport, done: bool) -> None:
        report.id, report.host, report.address, report.done = self.lease.id, self.lease.host, self._address, done
        if self._began_at:
            report.requested, report.response_s = True, self._response_s
            report.rest_s = max(self._ended_at + self._gap_s() - clock(), 0)
        if done and self._busy_s is not None:
            report.busy_s = self._busy_s

    async def run(self) -> None:
        with self.scope:
            if self.lease.resolve_only:
                await self._resolve(self.lease.origins[0].origin)
            else:
                await self._work()

    async def _resolve(self, origin: str) -> None:
        address = await self._tools.fetcher.resolve(origin)
        if isinstance(address, Failure):
            self._origin_failed(origin, address)
        else:
            self._address = address

    async def _work(self) -> None:
        rules: dict[str, Robots] = {}
        for origin in self.lease.origins:
            if not origin.fetch_robots:
                rules[origin.origin] = _unpack(origin.rules)
            elif await self._turn() and (robots := await self._fetch_robots(origin.origin)):
                rules[origin.origin] = robots
        for task in self.lease.tasks:
            url = task.url
            if (robots := rules.get(name := origin_of(url))) is None:
                continue
            if not robots.allows(url):
                self.hand_in(unfetched(task, _FORBIDDEN))
                continue
            if not await self._turn():
                return
            earlier = task.earlier
            if earlier.date and earlier.date <= self._tools.archivist.tombstones.date(self.lease.host):
                earlier.date = ""  # so it is fetched and archived whole
            valid = bool(earlier.date) and 200 <= earlier.status < 300
            etag, modified = (earlier.etag, earlier.last_modified) if valid else ("", "")
            result = await self._fetch(url, etag, modified, any_type=task.kind >= Kind.SITEMAP)
            if isinstance(result, Capture):
                self._address = result.address
                await self._tools.archivist.keep(task, result, self.hand_in)
            elif result.fault in _OF_THE_ORIGIN:
                self._origin_failed(name, result)
                del rules[name]
            else:
                self.hand_in(unfetched(task, result))

    def _gap_s(self) -> float:
        return rest_s(self.lease.delay_s, self._crawl_delay_s, self._response_s)

    def _next_at(self) -> float:
        return max(self._ended_at + self._gap_s(), self._began_at + self.lease.pace_s)

    async def _turn(self) -> bool:
        """Wait until the host may be asked. False if this lease is to ask no more."""
        next_at = self._next_at()
        while self._busy_s is None and max(next_at, now := clock()) <= min(self._last_task_at, self.expires_at):
            if now >= next_at and not self._tools.is_behind():
                return True
            await self._rest(next_at - now if now < next_at else 0.02)
        return False

    async def _rest(self, time_s: float) -> None:
        self._resting = True
        await trio.sleep(time_s)
        self._resting = False

    async def _fetch(
        self, url: str, etag: str = "", modified: str = "", *, any_type: bool, max_size: int | None = None
    ) -> Capture | Failure:
        self._began_at = clock()
        try:
            result = await self._tools.fetcher.fetch(
                url, address=self._address, etag=etag, modified=modified, any_type=any_type, max_size=max_size
            )
        finally:
            self._ended_at = clock()
        if isinstance(result, Capture):
            self._response_s = result.response_s
            if result.status in (429, 503):
                self._busy_s = _retry_after_s(result.headers)
        return result

    async def _fetch_robots(self, origin: str) -> Robots | None:
        found = await self._find_robots(origin)
        if isinstance(found, Failure):
            self._origin_failed(origin, found)
            return None
        robots = Robots.parse(found, self._tools.settings.robots_token)
        self._crawl_delay_s = max(self._crawl_delay_s, robots.delay_s)
        outcome = pb.OriginOutcome(origin=origin, rules=robots.pack(), crawl_delay_s=robots.delay_s)
        base = parse_url(origin)
        outcome.sitemaps.extend(url for text in robots.sitemaps if isinstance(url := canonical(text, base), str))
        self.hand_in(outcome)
        return robots

    async def _find_robots(self, origin: str) -> bytes | Failure:
        """Empty if there is none, which allows everything."""
        url = origin + "/robots.txt"
        for hop in range(_ROBOTS_REDIRECTS + 1):
            if hop:
                await self._rest(max(self._next_at() - clock(), 0))
            result = await self._fetch(url, any_type=True, max_size=MAX_ROBOTS_BYTES)
            if isinstance(result, Failure):
                own = not hop and result.fault in _OF_THE_ORIGIN
                return result if own else Failure(Fault.BROKEN, result.reason)
            try:
                self._address = self._address if hop else result.address
                await self._tools.archivist.writer.add(result, purpose="robots")
                if result.status >= 500 or result.status == 429:
                    return Failure(Fault.BROKEN, f"HTTP {result.status}")
                if 200 <= result.status < 300:
                    if result.truncated not in ("", "length"):  # the missing part may forbid anything
                        return Failure(Fault.BROKEN, "HTTP body cut short")
                    return decoded(result.headers, result.body, MAX_ROBOTS_BYTES)
                if not (target := interpret(url, result.status, result.headers, b"").redirect):
                    break
                url = target
            finally:
                result.close()
        return b""

    def _origin_failed(self, origin: str, failure: Failure) -> None:
        self.hand_in(pb.OriginOutcome(origin=origin, failure=unfetched(pb.Task(), failure).failure))


def _retry_after_s(headers: dict[str, str]) -> float:
    """0 if there is none. A date is measured against the server's own clock."""
    text = headers.get("retry-after", "").partition("\n")[0].strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return min(float(text), 1e9)
    until = http_date(text)
    return max(until - (http_date(headers.get("date", "")) or time.time()), 0) if until else 0
