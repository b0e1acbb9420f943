"""The seven rules that must hold. What turns on a loss of power or on exact times is tested on a bare `Node`."""

import collections
import gzip
import json
import os
import signal
import sys
import threading
import time

from crawler.base.seeds import Seed
from crawler.base.settings import Config, CrawlSettings, DispatcherSettings
from crawler.wire import spider_pb2 as pb
from dispatcher.regional.node import Mode, Node
from tests.e2e.crawls import Crawl, crawl, mapped, one_site_each, paths
from tests.product import archived, orbweave, until
from tests.web import Web, page


class Disk:
    """A disk that keeps, through a loss of power, only what was synced."""

    def __init__(self, rows=()):
        self.rows, self.synced = dict(rows), dict(rows)
        self.get = self.rows.get

    def scan(self, start, stop, limit):
        return sorted(row for row in self.rows.items() if start <= row[0] < stop and row[1] is not None)[:limit]

    def write(self, changes, sync):
        self.rows.update(changes)
        if sync:
            self.synced = dict(self.rows)


class Bench:
    """A dispatcher with one host, http://a.test, under a clock that the test moves."""

    def __init__(self, delay_s):
        crawl = CrawlSettings(delay=delay_s, ip_delay=0)
        self.config = Config(dispatchers={"d": DispatcherSettings("unix:d")}, crawl=crawl)
        self.now, self.disk = 1e9, Disk()
        self.lose_power()

    def lose_power(self):
        self.disk = Disk(self.disk.synced)
        self.node = Node(self.disk, self.config, "d", Mode(daemon=False), lambda: self.now, os.urandom(8).hex())

    def next_lease(self, pool="p"):
        for _ in range(200):
            self.node.tick()
            while self.node.has_chores():
                self.node.do_chore()
            if leases := self.node.lease(pb.LeaseRequest(cluster="orbweave", pool=pool, want=9)).leases:
                return leases[0]
            self.now += 1
        return None

    def fetch(self, lease, *links):
        (task,) = lease.tasks
        outcome = pb.Outcome(url=task.url, serial=task.serial, status=200, version={"status": 200}, pages=links)
        report = pb.LeaseReport(id=lease.id, host=lease.host, done=True, requested=True, outcomes=[outcome])
        self.node.report(pb.ReportRequest(cluster="orbweave", pool="p", reports=[report]))


def test_1_what_a_dispatcher_acknowledged_survives_a_loss_of_power():
    bench = Bench(delay_s=0)
    bench.node.add_seeds([Seed("http://a.test/")])
    bench.lose_power()
    bench.fetch(bench.next_lease(), "http://a.test/next")
    bench.lose_power()
    assert [task.url for task in bench.next_lease().tasks] == ["http://a.test/next"]


NOTE_SYNCS = """
import os

def noting(sync):
    def noted(file):
        status = os.fstat(file if isinstance(file, int) else file.fileno())
        sync(file)
        with open(os.path.dirname(__file__) + "/syncs", "a") as notes:
            print(status.st_ino, status.st_size, file=notes)
    return noted

os.fsync, os.fdatasync = noting(os.fsync), noting(os.fdatasync)
"""


def test_1_and_2_a_loss_of_power_in_mid_lease_loses_no_page_and_repeats_only_the_fetch_under_way(tmp_path):
    drips = []

    def endless():
        while True:
            drips.append(time.sleep(0.05))
            yield b" "

    def answer(request):
        if request.path == "/5" and not drips:
            return 200, {}, endless()
        return page(*(f"/{n}" for n in range(9) if request.path == "/"), text=request.path)

    (tmp_path / "sitecustomize.py").write_text(NOTE_SYNCS)
    noting = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    with Web(answer) as web:
        with Crawl(tmp_path / "out", web.url(), env=noting) as run:
            until(lambda: len(run.log()) >= 6)
            so_far = len(drips)
            until(lambda: len(drips) > so_far + 5)  # so those six were reported in mid-lease
            run.signal(signal.SIGKILL)
        (unfinished,) = tmp_path.rglob("*.open")
        synced = dict(map(str.split, (tmp_path / "syncs").read_text().splitlines()))
        os.truncate(unfinished, int(synced.get(str(unfinished.stat().st_ino), 0)))
        with unfinished.open("ab") as file:
            file.write(gzip.compress(b"WARC/1.1\r\nhalf a record")[:-9])
        crawl(tmp_path / "out", web.url())
    assert [path for path, times in collections.Counter(paths(web)).items() if times > 1] == ["/5"]
    assert sorted(archived(tmp_path)) == sorted([web.url(0, "/robots.txt"), *web.pages()]) and len(web.pages()) == 10
    assert all(gzip.decompress(path.read_bytes()) for path in tmp_path.rglob("*.warc.gz"))
    assert not list(tmp_path.rglob("*.open"))


def test_3_the_delay_outlives_an_empty_queue_an_expired_lease_and_a_restart():
    bench = Bench(delay_s=30)
    bench.node.add_seeds([Seed("http://a.test/")])
    bench.fetch(bench.next_lease())
    asked_until = bench.now
    bench.node.add_seeds([Seed("http://a.test/later")])
    assert bench.next_lease() and bench.now >= asked_until + 30
    asked_until = bench.now + 10  # that lease is never given back, and its pool may use the whole term
    assert bench.next_lease("another pool") and bench.now >= asked_until + 30
    asked_until = bench.now
    bench.lose_power()
    assert bench.next_lease() and bench.now >= asked_until + 30


def test_3_pools_keep_the_delay(tmp_path):
    with mapped({"/": page("/a", "/b", "/c"), "/a": page(status=302, Location="/d")}, sites=2) as web:
        crawl(tmp_path / "out", web.url(0), web.url(1), "--delay", "300ms", "--pools", 2)
    assert len(web.requests) == 12 and web.shortest_rest() >= 0.3


def test_4_an_off_range_url_leaves_once_with_its_source_and_no_other_does(tmp_path):
    here, there = one_site_each(2)
    with mapped(pages := {}, 1 + max(here, there)) as web:
        far = [web.url(there, f"/far{n}") for n in range(7)]
        pages |= {(here, f"/{n}"): page(f"/{n + 1}", *far, text=f"page {n}") for n in range(4)}
        words = web.url(here, "/0"), "--scope", "all", "--dispatchers", 2
        crawl(tmp_path / "out", *words, "--max-pages", 1)  # a restart empties the caches
        run = crawl(tmp_path / "out", *words)
    total = json.loads(orbweave("locality", "--json", *tmp_path.glob("out/logs/locality-*")).stdout)["total"]
    assert (total["links"], total["off_range"], total["forwarded"]) == (32, 28, 7)
    assert {line["url"]: line["via"] for line in run.log() if "far" in line["url"]} == dict.fromkeys(far, words[0])


def test_5_a_dispatcher_crawls_on_while_its_peer_and_the_general_are_stopped(tmp_path):
    here, there = one_site_each(2)
    stopped = threading.Event()

    def answer(request):
        if request.site == there or request.path == "/robots.txt":
            return page()
        stopped.wait(200)
        n = int(request.path[1:])
        return page(f"/{min(n + 1, 19)}", web.url(there, f"/far{n}"), text=f"page {n}")

    with Web(answer, 1 + max(here, there)) as web:
        with Crawl(tmp_path / "out", web.url(here, "/0"), "--scope", "all", "--dispatchers", 2) as run:
            until(lambda: paths(web))
            for pid in run.members()["dispatcher-d1"], run.process.pid:
                os.kill(pid, signal.SIGSTOP)
            stopped.set()
            until(lambda: len(run.log()) == 20)
            assert not paths(web, there)
            run.signal(signal.SIGCONT)
            run.finish()
        assert len(paths(web, there)) == 20


def test_6_a_flood_of_links_fits_the_messages_and_the_queue(tmp_path):
    flood = page(*(f"/{n}/{'x' * 3000}" for n in range(7000)))  # 21 MB, more than any message may hold
    with Web(lambda request: flood if request.path == "/" else page(text=request.path[:9])) as web:
        run = crawl(tmp_path / "out", web.url(), "--max-pages-per-domain", 3, "--max-time", 60)
    assert run.count("fetched") == 3
    assert run.count("left out") < 200 and run.count("left out") + run.count("links not followed") == 7000 - 2


def test_7_each_odd_item_costs_itself_alone(tmp_path):
    """A page that kills its pool, a host that dies, a broken robots.txt and two pages that fail."""
    well, crashing, dying, no_robots = range(4)

    def answer(request):
        if request.path == "/robots.txt":
            is_up = request.site != dying or not paths(web, dying)
            return is_up and page(status=500 if request.site == no_robots else 404)
        if request.path == "/":
            odd = {well: ["/error", "/hang-up"], crashing: ["/crash"]}.get(request.site, [])
            return page("/0", *odd, *(f"/{n}" for n in range(1, 30)))
        if request.path == "/crash":
            os.kill(run.members()["pool-d0-1"], signal.SIGKILL)
        if request.site == dying or request.path in ("/crash", "/hang-up"):
            return False
        return page(text=request.url, status=500 if request.path == "/error" else 200)

    with Web(answer, 4) as web, Crawl(tmp_path / "out", *map(web.url, range(4)), "--max-time", 240) as run:
        run.finish()
    assert run.count("fetched") == 31 + 31 + 1 and run.stdout.startswith("Finished")
    assert run.count("crashes or stalls its pool") == 1 and paths(web).count("/crash") <= 6
    assert (run.count("HTTP 500"), run.count("connection broken")) == (1, 1)
    assert run.count("robots.txt unreachable") == 30 + 1 and not paths(web, no_robots)
    assert len(paths(web, dying)) < 4 * 30  # it failed as a host, and not by four tries of each URL
    assert not list(tmp_path.rglob("*.open"))
