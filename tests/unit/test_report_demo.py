"""The demo's report, from a real crawl, equals the figures of its web's own link graph."""

import hashlib
import subprocess
import sys

from dispatcher.cli import demo
from dispatcher.cli.demoweb import Web, loopback_sites
from dispatcher.cli.report import figures


def owner(host):
    return int.from_bytes(hashlib.md5(host.encode()).digest()) * demo.DISPATCHERS >> 128


def test_the_demo_reports_its_own_graph(tmp_path):
    command = [sys.executable, "-m", "dispatcher", "demo", "--out", tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    web = Web(loopback_sites(demo.SITES), demo.PAGES, demo.CLOSURE)
    links = [(host, *to) for host in web.sites for page in range(web.pages) for to in web.targets(host, page)]
    off_range = [(owner(host), to, page) for host, to, page in links if owner(host) != owner(to)]
    total = figures.build([tmp_path]).total
    assert (total.links, total.off_range) == (len(links), len(off_range))
    # A home page that a dispatcher has handed on as a seed is not sent again as a link.
    assert len({link for link in off_range if link[2]}) <= total.forwarded <= len(set(off_range))
    assert abs(total.closure - demo.CLOSURE) < 0.01
    assert f"{1 - len(off_range) / len(links):.1%}" in printed
