"""A spider pool: takes leases from one dispatcher, runs a spider for each, and reports what is safely archived."""

import faulthandler
import os
import secrets
import socket
from collections import deque
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

import trio

from crawler.archivist import Archivist
from crawler.base import process
from crawler.base.errors import Code, Refusal, UserError
from crawler.base.logs import Trouble, log
from crawler.base.process import clock
from crawler.base.settings import Config
from crawler.fetch.fetcher import Fetcher
from crawler.pages.recovery import recover
from crawler.pages.shelf import open_shelf
from crawler.pages.upload import flush, upload
from crawler.spider import Finding, Spider, Tools
from crawler.wire import spider_pb2 as pb
from crawler.wire.bridge import Channels
from crawler.wire.identity import load_identity

R = TypeVar("R", pb.LeaseReply, pb.ReportReply)
STALL_S = 60
_REPORT_S, _TICK_S, _GRACE_S = 0.4, 0.25, 1.0
_REPORT_BYTES, _BACKLOG_BYTES = 400_000, 1_000_000
_LEASES_AT_ONCE = 200
_MAX_LAG_S = 0.15


class Pool:
    def __init__(
        self, config: Config, dispatcher: str, opened: Collection[tuple[str, int]] = (), *, daemon: bool = True
    ) -> None:
        if dispatcher not in config.dispatchers:
            raise UserError(f"the configuration has no [dispatchers.{dispatcher}]")
        self._config, self._daemon, self._address = config, daemon, config.dispatchers[dispatcher].address
        self._name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        self._channels = Channels(load_identity(config, "pool"))
        self._channels.open(self._address)
        spool = Path(config.state_dir, "spool")
        remote = config.page_store.startswith("s3://")
        self._shelf = open_shelf(config.page_store, config.s3) if remote else None
        self._folder = spool / "pages" if remote else Path(config.page_store)
        for folder in (spool, self._folder):
            folder.mkdir(parents=True, exist_ok=True)
        descriptors = process.prepare()
        self._tools = Tools(
            config.crawl,
            Fetcher(config.crawl, config.origins, spool, opened),
            Archivist(self._folder, config.crawl, dispatcher),
            self._hand_in,
            lambda: self._backlog_bytes > _BACKLOG_BYTES,
        )
        self._writer = self._tools.archivist.writer
        # Each spider needs a connection, and as many again may be idle or spooling.
        self._capacity = min(config.crawl.spiders, max(descriptors // 3 - 50, 1))
        self._spiders: dict[int, Spider] = {}  # until their last report is taken
        self._findings: deque[tuple[Spider, Finding | None, int]] = deque()  # None: the spider is done
        self._done: list[Spider] = []  # whose last responses may still be with the archivist
        self._backlog_bytes = self._unsent_bytes = 0  # not yet acknowledged; not yet sent
        self._lag_s, self._low_disk = 0.0, ""
        self._urgent, self._leased, self._stopping = trio.Event(), trio.Event(), False
        self._trouble = Trouble("dispatcher_unreachable", dispatcher=dispatcher)

    async def run(self, stop: trio.Event) -> None:
        await trio.to_thread.run_sync(recover, self._folder)
        log("pool_started", pool=self._name, dispatcher=self._address)
        try:
            async with trio.open_nursery() as background:
                for job in (self._tools.fetcher.run, self._writer.run, self._watch, self._report, self._recover):
                    background.start_soon(job)
                if self._shelf:
                    background.start_soon(upload, self._folder, self._shelf, Trouble("upload_failed").note)
                async with trio.open_nursery() as spiders, trio.open_nursery() as leasing:
                    leasing.start_soon(self._lease, spiders)
                    await stop.wait()
                    leasing.cancel_scope.cancel()
                    self._stopping = True
                    self._revoke(list(self._spiders))
                with trio.move_on_after(3):
                    while self._spiders:
                        await trio.sleep(0.005)
                    await self._call("Report", self._request(), pb.ReportReply)
                background.cancel_scope.cancel()
        finally:
            faulthandler.cancel_dump_traceback_later()
            self._channels.close()
        await self._writer.close()
        if self._shelf:
            with trio.move_on_after(8):
                await flush(self._folder, self._shelf)
        log("pool_stopped", pool=self._name)

    async def _call(self, method: str, request: pb.LeaseRequest | pb.ReportRequest, reply: type[R]) -> R | None:
        try:
            answer = await self._channels.call(
                self._address, f"Spider/{method}", request, reply, 8, wait=not self._daemon
            )
        except Refusal as refusal:
            if refusal.code in (Code.FAILED_PRECONDITION, Code.PERMISSION_DENIED):
                raise UserError(f"the dispatcher at {self._address} refuses this pool: {refusal}") from None
            self._trouble.note(refusal)
            await trio.sleep(_TICK_S)
            return None
        self._trouble.clear()
        self._tools.fetcher.set_rate(answer.rate or None)
        return answer

    def _linger_s(self) -> float:
        """A call costs as much as two pages, so a busy pool lets work gather."""
        return min(0.002 * (len(self._spiders) - 1), 0.05) if self._spiders else 0

    async def _lease(self, nursery: trio.Nursery) -> None:
        while True:
            want = min(self._capacity - len(self._spiders), _LEASES_AT_ONCE)
            if want <= 0 or self._lag_s > _MAX_LAG_S or self._low_disk or self._tools.is_behind():
                await trio.sleep(0.05)
                continue
            asked_at, request = clock(), pb.LeaseRequest(cluster=self._config.cluster, pool=self._name, want=want)
            if reply := await self._call("Lease", request, pb.LeaseReply):
                for lease in reply.leases:
                    spider = self._spiders[lease.id] = Spider(lease, self._tools, asked_at + reply.term_s)
                    nursery.start_soon(self._work, spider)
                if reply.leases:
                    self._leased.set()
                    self._leased = trio.Event()
            before, linger_s = clock(), self._linger_s()
            await trio.sleep(linger_s)
            self._lag_s = clock() - before - linger_s

    async def _has_work(self) -> None:
        if not self._spiders:
            await self._leased.wait()

    async def _work(self, spider: Spider) -> None:
        await spider.run()
        self._done.append(spider)
        self._urgent.set()

    def _hand_in(self, spider: Spider, finding: Finding) -> None:
        size = finding.ByteSize()
        self._findings.append((spider, finding, size))
        self._backlog_bytes += size
        self._unsent_bytes += size
        if self._unsent_bytes > _REPORT_BYTES // 2 or isinstance(finding, pb.OriginOutcome):
            self._urgent.set()

    def _request(self) -> pb.ReportRequest:
        return pb.ReportRequest(cluster=self._config.cluster, pool=self._name, leaving=self._stopping)

    async def _report(self) -> None:
        while True:
            await self._has_work()
            with trio.move_on_after(_REPORT_S):
                await self._urgent.wait()
                await trio.sleep(self._linger_s() if self._unsent_bytes < _REPORT_BYTES // 2 else 0)
            await self._tools.archivist.flush()
            self._urgent = trio.Event()
            self._findings.extend((spider, None, 0) for spider in self._done)
            self._done.clear()
            request, finished, size = self._gather()
            self._unsent_bytes -= size
            if self._findings:
                self._urgent.set()
            if request.reports:
                await self._writer.sync()
            reply = None
            while reply is None:
                request.held[:] = self._spiders.keys() - finished
                sent_at = clock()
                reply = await self._call("Report", request, pb.ReportReply)
            revoked = set(reply.revoked)
            for id in request.held:
                if id not in revoked:
                    self._spiders[id].renew(sent_at + reply.term_s)
            self._revoke(revoked)
            for id in finished:
                del self._spiders[id]
            self._backlog_bytes -= size

    def _gather(self) -> tuple[pb.ReportRequest, set[int], int]:
        request, finished, total = self._request(), set(), 0
        reports: dict[Spider, pb.LeaseReport] = {}
        while self._findings and total < _REPORT_BYTES:
            spider, finding, size = self._findings.popleft()
            total += size
            if (report := reports.get(spider)) is None:
                report = reports[spider] = request.reports.add()
            if finding is None:
                finished.add(spider.lease.id)
            elif isinstance(finding, pb.Outcome):
                report.outcomes.append(finding)
            else:
                report.origins.append(finding)
        for spider, report in reports.items():
            spider.report(report, done=spider.lease.id in finished)
        return request, finished, total

    def _revoke(self, ids: Collection[int]) -> None:
        for id in ids:
            self._spiders[id].revoke(_GRACE_S)

    async def _watch(self) -> None:
        """End leases on time, and watch the disk and our own pace."""
        disk = Trouble("low_disk")
        while True:
            faulthandler.dump_traceback_later(STALL_S, exit=True)
            low_disk = process.low_disk(self._folder, self._config.crawl.min_free)
            if low_disk and not self._daemon:
                raise UserError(low_disk)
            if low_disk and not self._low_disk:
                disk.note(low_disk)
                self._revoke(list(self._spiders))
            elif not low_disk:
                disk.clear()
            self._low_disk = low_disk
            with trio.move_on_after(5):
                await self._has_work()
            for _ in range(4 if self._spiders else 0):
                before = clock()
                await trio.sleep(_TICK_S)
                self._lag_s = (now := clock()) - before - _TICK_S
                for spider in self._spiders.values():
                    if spider.expires_at < now + _TICK_S:
                        spider.scope.cancel()

    async def _recover(self) -> None:
        """Close the files of pools that have died here and do not come back."""
        while True:
            await trio.sleep(60)
            await trio.to_thread.run_sync(recover, self._folder, abandon_on_cancel=True)


async def serve(make: Callable[[], Pool]) -> None:
    """Run a pool until a signal stops it. A reload replaces it with one made from the new configuration."""
    pools, stop = deque([make()]), trio.Event()

    def reload() -> None:
        pool = make()
        pools.clear()
        pools.append(pool)
        stop.set()

    async def run() -> None:
        nonlocal stop
        while pools:
            await pools.popleft().run(stop)
            stop = trio.Event()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(run)
        await process.until_stopped(reload)
        pools.clear()
        stop.set()
