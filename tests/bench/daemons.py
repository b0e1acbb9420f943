"""Dispatchers as daemons, with their stores on disk. Usage: python -m tests.bench.daemons [CASE...]"""

import contextlib
import os
import random
import shutil
import statistics
import subprocess
import sys
import time

import grpc
import zstandard

from crawler.wire import admin_pb2 as admin
from crawler.wire import peer_pb2 as peer
from tests.bench import rig
from tests.product import COMMAND, orbweave, until

STATE = rig.CACHE / "state"
PORTS = {"general": 7400, "east": 7401, "north": 7402}
BATCH = 3000


def call(node, method, request, reply):
    with grpc.insecure_channel(f"127.0.0.1:{PORTS[node]}", [("grpc.initial_reconnect_backoff_ms", 50)]) as channel:
        stub = channel.unary_unary(f"/orbweave.v1.{method}")
        return reply.FromString(stub(request.SerializeToString(), 900, wait_for_ready=True))


def status():
    return call("general", "Admin/GetStatus", admin.GetStatusRequest(), admin.Status).total


class Cluster(contextlib.ExitStack):
    """A general dispatcher, east, which owns everything, and the standby north."""

    def __init__(self, work, settings=""):
        super().__init__()
        shutil.rmtree(STATE, ignore_errors=True)
        self.callback(shutil.rmtree, STATE, ignore_errors=True)
        self.config = work / "cluster.toml"
        self.config.write_text(
            f'state_dir = "{STATE}"\ngeneral.address = "127.0.0.1:7400"\ndispatchers.east.address = "127.0.0.1:7401"\n'
            'dispatchers.north = { address = "127.0.0.1:7402", standby = true }\n'
            f'[crawl]\nallow_net = "127.0.0.0/8"\nscope = "all"\ndelay = 0\nip_delay = 0\n{settings}'
        )
        self.daemons = [
            self.start("general"),
            *(self.start("dispatcher", "--name", name) for name in ("north", "east")),
        ]
        self.east = self.daemons[-1]
        until(lambda: not call("east", "Peer/Greet", peer.Stamp(cluster="orbweave"), peer.Stamp).map.provisional)

    def start(self, *words):
        return self.enter_context(rig.running([*COMMAND, *words, "--config", self.config], stderr=subprocess.DEVNULL))

    def pools(self):
        self.daemons += [self.start("spider", "--dispatcher", "east") for _ in range(2)]

    def restart(self):
        self.east.kill()
        self.east.wait()
        self.east = self.start("dispatcher", "--name", "east")


def pack(links):
    batch = peer.LinkBatch()
    for number, page in sorted(links):
        origin = f"http://{rig.host(number)}"
        # The query makes a URL as long as most on the web, and as hard to compress.
        batch.links.add(url=f"{origin}/p{page % 20}.html?id={hash((number, page)) % 10**9}", via=f"{origin}/", depth=1)
    return zstandard.compress(batch.SerializeToString())


def deliver(batches):
    """Hand east batches of links, as a peer would. Returns the time taken."""
    stamp, began = call("east", "Peer/Greet", peer.Stamp(cluster="orbweave"), peer.Stamp), time.time()
    stamp = peer.Stamp(cluster="orbweave", sender="bench", epoch=stamp.epoch, suffix_digest=stamp.suffix_digest)
    for batch in batches:
        assert call(
            "east", "Peer/Deliver", peer.DeliverRequest(stamp=stamp, to="east", links=batch), peer.DeliverReply
        ).accepted
    return time.time() - began


def fill(hosts, pages):
    step = BATCH // pages
    return deliver(
        pack((n, page) for n in range(at, min(at + step, hosts)) for page in range(pages))
        for at in range(0, hosts, step)
    )


def rate(seconds):
    before, began = status().pages, time.time()
    time.sleep(seconds)
    return (status().pages - before) / (time.time() - began)


def links(work):
    """Links into one dispatcher, synced, half of them known, on 2,000 hosts; each batch names 300"""
    rng = random.Random(1)

    def batches(first_new):
        for start in range(0, 2000 * 20, 300):
            hosts = [(n % 2000, n // 2000 * 5) for n in range(start, start + 300)]
            yield pack(
                (n, page) for n, at in hosts for i in range(5) for page in (rng.randrange(100), first_new + at + i)
            )

    with Cluster(work) as cluster:
        fill(2000, 100)
        for name, first_new in (("known ones recent", 1000), ("cold caches", 2000)):
            ready = list(batches(first_new))
            print(f"  {name}: {len(ready) * BATCH / deliver(ready):,.0f} links/s")
            cluster.restart()


def seeds(work):
    """A million seeds on a million hosts"""
    file = work / "million.txt"
    file.write_text("".join(f"https://www.site{n * 7919 % 1000003}.example/\n" for n in range(1_000_000)))
    began = time.time()
    assert orbweave("crawl", "--seeds", file, "--out", STATE, "--max-time", "0.01", timeout=900).returncode == 0
    print(f"  crawl --seeds, from start to exit: {time.time() - began:.1f} s")
    with Cluster(work) as cluster:
        began = time.time()
        assert orbweave("seed", "--seeds", file, "--config", cluster.config, timeout=900).returncode == 0
        print(f"  AddSeeds, with a standby learning the scope: {time.time() - began:.1f} s, {status().queued:,} queued")


def _admin_p99(hosts):
    rng, times = random.Random(1), []
    for _ in range(100):
        name = rig.host(rng.randrange(hosts))
        for method, request, reply in (
            ("GetStatus", admin.GetStatusRequest(), admin.Status),
            ("GetHost", admin.HostRequest(host=name), admin.HostInfo),
            ("ListHosts", admin.ListHostsRequest(), admin.ListHostsReply),
        ):
            began = time.time()
            call("east", f"Admin/{method}", request, reply)
            times.append(time.time() - began)
    return statistics.median(times) * 1000, statistics.quantiles(times, n=100)[98] * 1000


def scale(work):
    """20 URLs on each of 100,000 hosts, and on each of a million"""
    rates = []
    for hosts in (100_000, 1_000_000):
        with rig.serving(work, rig.site(20), hosts), Cluster(work) as cluster:
            took, urls = fill(hosts, 20), hosts * 20
            time.sleep(10)
            size = sum(path.stat().st_size for path in (STATE / "east/store").iterdir())
            print(
                f"  {urls:,} URLs: taken in at {urls / took:,.0f}/s, {size / urls:.0f} bytes each on disk", flush=True
            )
            cluster.pools()
            time.sleep(5)
            rates.append(rate(30))
            own, whole = (rig.memory_mb(cluster.east.pid, field) for field in ("Anonymous", "Rss"))
            print(f"    {rates[-1]:,.0f} pages/s; dispatcher {own:,.0f} MB, {whole:,.0f} with the files that it maps")
            print("    Admin calls meanwhile: median {:.0f} ms, 99th percentile {:.0f} ms".format(*_admin_p99(hosts)))
            began = time.time()
            cluster.restart()
            call("east", "Admin/GetHost", admin.HostRequest(host=rig.host(1)), admin.HostInfo)
            serving_s = time.time() - began
            until(lambda: status().leases)
            print(
                f"    after kill -9: serving in {serving_s:.1f} s, fetching in {time.time() - began:.1f} s", flush=True
            )
    print(f"  = {rates[1] / rates[0]:.2f} of the rate")


def move(work):
    """Half of 2 million URLs move, while the other half is crawled"""
    with rig.serving(work, rig.site(20), 40_000), Cluster(work) as cluster:
        fill(40_000, 50)
        cluster.pools()
        time.sleep(5)
        usual, before, began = rate(15), status().pages, time.time()
        call("general", "Admin/MoveRange", admin.MoveRangeRequest(first="00", last="7f", to="north"), admin.Moves)
        took = time.time() - began
        print(f"  {took:.1f} s; meanwhile {(status().pages - before) / took / usual:.0%} of {usual:,.0f} pages/s")


def idle(work):
    """A general dispatcher, two regional ones and two pools, with nothing to do"""
    with Cluster(work) as cluster:
        cluster.pools()
        time.sleep(5)
        before = sum(rig.cpu_s(daemon.pid) for daemon in cluster.daemons)
        time.sleep(30)
        print(f"  {(sum(rig.cpu_s(daemon.pid) for daemon in cluster.daemons) - before) / 30:.2%} of a core in all")
    with rig.serving(work, rig.site(1), 1) as web:
        for words in (
            ["--help"],
            ["crawl", "--seeds", web.seeds(), "--delay", "0", "--allow-net", "127.0.0.0/8", "--out", work / "one"],
        ):
            began = time.time()
            assert orbweave(*words).returncode == 0
            print(f"  orbweave {words[0]}{', one page' * (len(words) > 1)}: {time.time() - began:.2f} s")


def soak(work):
    """30 minutes of revisits to 10,000 pages, each every 30 s"""
    settings = "warc_size = '50MB'\n[revisit]\nfirst = 30\nmin = 30\nmax = 30\n"
    with rig.serving(work, rig.site(20), 500) as web, Cluster(work, settings) as cluster:
        cluster.pools()
        orbweave("seed", "--seeds", web.seeds(), "--config", cluster.config)
        for minute in range(5, 35, 5):
            pace, pids = rate(300), [daemon.pid for daemon in cluster.daemons]
            memory = " + ".join(f"{rig.memory_mb(pid, 'Anonymous'):.0f}" for pid in pids)
            descriptors = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
            print(f"  minute {minute}: {pace:.0f} pages/s, {memory} MB, {descriptors} descriptors", flush=True)
            web.requests()


CASES = {case.__name__: case for case in (links, seeds, scale, move, idle, soak)}

if __name__ == "__main__":
    folder = rig.seal()
    STATE = STATE.with_name(f"state-{os.getpid()}")
    for chosen in sys.argv[1:] or CASES:
        print(f"{chosen}: {CASES[chosen].__doc__}", flush=True)
        CASES[chosen](folder)
