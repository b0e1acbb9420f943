"""Whole crawls, beside wget2, wget and Scrapy. Usage: python -m tests.bench.crawls [WEB...]"""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

from tests.bench import rig
from tests.product import COMMAND

OPEN = ["--allow-net", "127.0.0.0/8,::1"]
NO_DELAY = ["--delay", "0", "--ip-delay", "0"]


def scrapy_python():
    home = rig.CACHE / "scrapy"
    if not (home / "bin/scrapy").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-q", "scrapy"], check=True)
    return home / "bin/python"


def measure(web, name, command, limit_s):
    """Pages a second. We are timed from start to exit, and a peer to its last page."""
    out = web.work / "out"
    out.mkdir()
    run = rig.timed(command, limit_s, cwd=out)
    shutil.rmtree(out)
    run.requests = web.requests()
    ends = [ended for _, ended, _, _, status in run.requests if status == "200"]
    run.pages = len({(host, path) for _, _, host, path, status in run.requests if status == "200"})
    run.rate = run.pages / (run.wall_s if name.startswith("orbweave") else max(ends) - run.began)
    print(
        f"  {name:26}{run.rate:7,.0f} pages/s {run.cpu_s / run.pages * 1e6:7,.0f} µs CPU a page {run.peak_mb:6,.0f} MB"
        f"  ({run.pages:,} pages, the last after {max(ends) - run.began:.1f} s of {run.wall_s:.1f})",
        flush=True,
    )
    return run


def ours(web, *flags, name=""):
    command = [*COMMAND, "crawl", "--seeds", web.seeds(), "--out", ".", "--ca-file", web.work / "ca.pem", *OPEN, *flags]
    return measure(web, f"orbweave {name}", command, 600)


def peer(web, name):
    recursive = ["-q", "-r", "-l", "0", "-H", "-i", web.seeds()]
    commands = {
        "wget2": ["wget2", "--max-threads=8", *recursive],
        "wget --warc-file": ["wget", "--warc-file=out", "--warc-tempdir=.", *recursive],
        "Scrapy": [scrapy_python(), Path(__file__).with_name("scrapy_peer.py"), web.seeds()],
    }
    return measure(web, name, commands[name], 60 if name == "Scrapy" else 20)


def ratio(what, ours, theirs):
    print(f"  = {ours / theirs:.2f} of {what}")


def plain_rate(work):
    with rig.serving(work, rig.site(100, neighbours=200), 200) as web:
        return ours(web, *NO_DELAY, name="plain").rate


def race(work):
    """200 hosts of 100 pages, no delay"""
    with rig.serving(work, rig.site(100, neighbours=200), 200) as web:
        rate = ours(web, *NO_DELAY).rate
        for name in ("wget2", "wget --warc-file", "Scrapy"):
            ratio(name, rate, peer(web, name).rate)


def https(work):
    """The same over HTTPS, gzip-encoded"""
    plain = plain_rate(work)
    with rig.serving(work, rig.site(100, neighbours=200), 200, secure=True, packed=True) as web:
        ratio("the plain rate", ours(web, *NO_DELAY, name="HTTPS").rate, plain)


def polite(work):
    """5,000 hosts of 20 pages, 200 ms of latency, default politeness"""
    plain = plain_rate(work)
    with rig.serving(work, rig.site(20, neighbours=200), 5000, latency_s=0.2) as web:
        run = ours(web, name="polite")
    ratio("the plain rate", run.rate, plain)
    by_host = itertools.pairwise(sorted(run.requests, key=lambda request: (request[2], request[0])))
    print(f"  shortest rest {min(b[0] - a[1] for a, b in by_host if a[2] == b[2]):.3f} s")


def broad(work):
    """20,000 hosts of 3 pages, HTTPS, a tenth of them dead or silent"""
    with rig.serving(work, rig.site(3), 20_000, secure=True, dead=0.1) as web:
        ratio("Scrapy", ours(web, *NO_DELAY).rate, peer(web, "Scrapy").rate)


def single(work):
    """One host of 10,000 pages, no delay"""
    with rig.serving(work, rig.site(10_000, editions=1), 1) as web:
        ratio("wget --warc-file", ours(web, *NO_DELAY).rate, peer(web, "wget --warc-file").rate)


def dispatchers(work):
    """The web of `race` under 1, 3 and 8 dispatchers; start-up is the CPU of a crawl of one page"""
    costs = {}
    with rig.serving(work, rig.site(100, neighbours=200), 200) as web:
        for count in (1, 3, 8):
            flags = [*NO_DELAY, "--dispatchers", count]
            start_up = ours(web, *flags, "--max-pages", 1, name=f"×{count}, start-up")
            run = ours(web, *flags, name=f"×{count}")
            costs[count] = (run.cpu_s - start_up.cpu_s) / run.pages
    for count in (3, 8):
        ratio(f"one dispatcher's CPU a page, with {count}", costs[count], costs[1])


WEBS = {web.__name__: web for web in (race, https, polite, broad, single, dispatchers)}

if __name__ == "__main__":
    scrapy_python()
    folder = rig.seal()
    for chosen in sys.argv[1:] or WEBS:
        print(f"{chosen}: {WEBS[chosen].__doc__}", flush=True)
        WEBS[chosen](folder)
