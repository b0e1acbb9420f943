"""A pool and its spiders, step for step as in crawler/pool.py and crawler/spider.py, without HTTP, parsing or WARC."""

from crawler.base.politeness import rest_s
from crawler.wire import spider_pb2 as pb
from tests.simulation.world import Process

_PART_LINKS, _FINDINGS_A_REPORT = 2, 4  # small, so that a page's parts fall into different reports


class Pool(Process):
    def __init__(self, cluster, name, dispatcher):
        super().__init__(cluster.world, name, cluster.world.random.uniform(-1000, 1000))
        self.web, self.dispatcher, self._cluster = cluster.web, dispatcher, cluster.config.cluster
        self._spiders, self._findings, self._urgent, self._stopping = {}, [], [], False
        self.spawn(self._lease())
        self.spawn(self._report())

    def stop(self):
        self._stopping = True
        for spider in self._spiders.values():
            spider.revoke()
        self.spawn(self._leave())
        self.world.after(3, self.kill)

    def _leave(self):
        while self._spiders:
            yield 0.2
        yield from self.call(self.dispatcher, "report", self._request(), 8)

    def hand_in(self, spider, finding):
        self._findings.append((spider, finding))
        if not isinstance(finding, pb.Outcome):
            self.world.ring(self._urgent)

    def _lease(self):
        request = pb.LeaseRequest(cluster=self._cluster, pool=self.name, want=200)
        while not self._stopping:
            asked_at = self.clock()
            reply = yield from self.call(self.dispatcher, "lease", request, 8)
            if reply is None:
                yield 1
            elif not self._stopping:
                for lease in reply.leases:
                    self._spiders[lease.id] = spider = Spider(self, lease, asked_at + reply.term_s)
                    self.spawn(spider.run())
                    self.world.ring(self._urgent)

    def _request(self):
        return pb.ReportRequest(cluster=self._cluster, pool=self.name, leaving=self._stopping)

    def _report(self):
        while True:
            yield 0.01 if self._findings else (self._urgent, 0.9 if self._spiders else 1000)
            if not self._spiders:
                continue
            gathered, finished = self._gather()
            while True:
                request, sent_at = pb.ReportRequest(held=sorted(self._spiders.keys() - finished)), self.clock()
                request.MergeFrom(gathered)
                if (reply := (yield from self.call(self.dispatcher, "report", request, 8))) is not None:
                    break
                yield 0.5
            for id in request.held:
                self._spiders[id].revoke() if id in reply.revoked else self._spiders[id].renew(sent_at + reply.term_s)
            for id in finished:
                del self._spiders[id]

    def _gather(self):
        request, finished, reports = self._request(), set(), {}
        for spider, finding in self._findings[:_FINDINGS_A_REPORT]:
            if spider not in reports:
                reports[spider] = request.reports.add()
            if finding is None:
                finished.add(spider.lease.id)
            elif isinstance(finding, pb.Outcome):
                reports[spider].outcomes.append(finding)
            else:
                reports[spider].origins.append(finding)
        del self._findings[:_FINDINGS_A_REPORT]
        for spider, report in reports.items():
            spider.report(report, spider.lease.id in finished)
        return request, finished


class Spider:
    def __init__(self, pool, lease, expires_at):
        self._pool, self._web, self._clock, self.lease = pool, pool.web, pool.clock, lease
        self._expires_at, self._last_task_at = expires_at, pool.clock() + lease.work_s
        self._address, self._crawl_delay_s = lease.address, lease.crawl_delay_s
        self._began_at = self._ended_at = self._response_s = 0.0
        self._busy, self._revoked = False, []

    def renew(self, until):
        if self._last_task_at:
            self._expires_at = until

    def revoke(self):
        self._last_task_at, self._expires_at = 0, min(self._expires_at, self._clock() + 1)
        self._pool.world.ring(self._revoked)

    def report(self, report, done):
        report.id, report.host, report.address, report.done = self.lease.id, self.lease.host, self._address, done
        if self._began_at:
            report.requested, report.response_s = True, self._response_s
            report.rest_s = max(self._ended_at + self._gap_s() - self._clock(), 0)
        if done and self._busy:
            report.busy_s = 0

    def run(self):
        if self.lease.resolve_only:
            self._address = self._web.addresses[self.lease.host]
        else:
            yield from self._work()
        self._pool.hand_in(self, None)

    def _work(self):
        (origin,) = self.lease.origins
        if origin.fetch_robots:
            if not (yield from self._fetch(origin.origin + "/robots.txt", bool(self._crawl_delay_s))):
                return
            self._crawl_delay_s = self._web.crawl_delays_s[self.lease.host]
            self._pool.hand_in(self, pb.OriginOutcome(origin=origin.origin, crawl_delay_s=self._crawl_delay_s))
        for task in self.lease.tasks:
            if not (yield from self._fetch(task.url, True)):
                return
            for outcome in self._outcomes(task, self._web.status(task.url)):
                self._pool.hand_in(self, outcome)

    def _outcomes(self, task, status):
        same = {"url": task.url, "serial": task.serial, "status": status}
        if not status:
            yield pb.Outcome(**same, failure=pb.Failure(fault=pb.FAULT_BROKEN, reason="connection broken"))
            return
        self._busy = status == 503
        links, part = [] if self._busy else self._web.links[task.url], 0
        while len(links) > _PART_LINKS:
            yield pb.Outcome(**same, part=part, more=True, pages=links[:_PART_LINKS])
            links, part = links[_PART_LINKS:], part + 1
        file = f"{self._pool.name}.warc.gz"
        yield pb.Outcome(**same, part=part, pages=links, file=file, version=pb.Version(status=status, date="then"))

    def _gap_s(self):
        return rest_s(self.lease.delay_s, self._crawl_delay_s, self._response_s)

    def _fetch(self, url, knows_robots):
        """Wait for the host's turn and ask. False if the lease ends first."""
        clock, random = self._clock, self._pool.world.random
        next_at = max(self._ended_at + self._gap_s(), self._began_at + self.lease.pace_s)
        while True:
            if self._busy or max(next_at, clock()) > min(self._last_task_at, self._expires_at):
                return False
            if clock() >= next_at:
                break
            yield self._revoked, next_at - clock()
        self._web.begin(url, self._pool.name, knows_robots)
        self._began_at, response_s = clock(), random.uniform(0.01, 0.3)
        done_at = clock() + (random.uniform(2, 12) if random.random() < 0.04 else response_s)  # a long body
        try:
            while (left_s := min(done_at, self._expires_at) - clock()) > 0:
                yield self._revoked, left_s
        finally:
            self._web.end(url)
        self._address, self._ended_at, self._response_s = self._web.addresses[self.lease.host], clock(), response_s
        return clock() >= done_at
