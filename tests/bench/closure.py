"""Real crawls of the demo web: communication against closure and dispatchers, and the two ways to split among pools.

Usage: python -m tests.bench.closure [PLOT.svg]      needs `unshare` and `ip` for the part on pools
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import urlsplit

import trio

from dispatcher.cli.demo import crawl
from dispatcher.cli.demoweb import Web, loopback_sites
from dispatcher.cli.report import figures

SITES, PAGES, LINKS, POOLS = 120, 25, 20, 4
CLOSURES = (0, 0.25, 0.5, 0.75, 0.9, 1)
DISPATCHERS = (1, 2, 3, 4, 6, 8)
WEBS = {
    "64 domains, 1 address": {f"site{n}.test": "127.0.0.2" for n in range(64)},
    "1 domain, 64 addresses": {f"host{n}.site.test": f"127.{4 * n}.0.2" for n in range(64)},
}


def formula(closure, dispatchers):
    """Off-range links and forwarded links, as parts of all links."""
    foreign = 1 - 1 / dispatchers
    hits = LINKS * (1 - closure) / dispatchers  # links from one dispatcher's pages to any one foreign page
    return (1 - closure) * foreign, dispatchers * foreign * -math.expm1(-hits) / LINKS


def must_crawl(web, out, *flags):
    if status := trio.run(lambda: crawl(web, Path(out), *flags, quiet=True)):
        sys.exit(f"crawl {' '.join(flags)} ended with status {status}")


def communication(closure, dispatchers):
    with tempfile.TemporaryDirectory() as out:
        web = Web(loopback_sites(SITES), PAGES, closure, LINKS)
        must_crawl(web, out, "--dispatchers", str(dispatchers), "--pools", "1")
        total = figures.build([out]).total
    off, forwarded = total.off_range / total.links, total.forwarded / total.links
    expected = formula(closure, dispatchers)
    print(
        f"| {closure} | {dispatchers} | {off:.1%} | {expected[0]:.1%} | {forwarded:.1%} | {expected[1]:.1%} "
        f"| {total.forwarded_bytes / total.pages:.1f} |",
        flush=True,
    )
    return off, forwarded


def plot(file, by_closure, by_dispatchers):
    from matplotlib import rcParams
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "axes.spines.top": False, "axes.spines.right": False})
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    steps = [n / 100 for n in range(101)]
    for axes, label, measured, curve in (
        (left, "closure, with 3 dispatchers", by_closure, {x: (x, 3) for x in steps}),
        (right, "dispatchers, at closure 0.9", by_dispatchers, {1 + 7 * x: (0.9, 1 + 7 * x) for x in steps}),
    ):
        axes.plot(list(curve), [1] * len(curve), "--", color="grey", label="central dispatcher")
        axes.plot(list(curve), [1 - 1 / n for _, n in curve.values()], ":", color="grey", label="hashing whole URLs")
        for which, (name, colour) in enumerate([("off range", "#c2570c"), ("forwarded", "#1769aa")]):
            axes.plot(list(curve), [formula(*at)[which] for at in curve.values()], color=colour, linewidth=1)
            axes.plot(list(measured), [pair[which] for pair in measured.values()], "o", color=colour, label=name)
        axes.set_xlabel(label)
    left.set_ylabel("links that cross the network")
    left.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(handles=left.get_legend_handles_labels()[0], loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(file, metadata={"Date": None})


def split(name, assign):
    with tempfile.TemporaryDirectory() as out:
        must_crawl(Web(WEBS[name], PAGES, 0.9), out, "--dispatchers", "1", "--pools", str(POOLS), "--assign", assign)
        rows = [json.loads(row) for log in Path(out).glob("logs/urls-*.log") for row in log.read_text().splitlines()]
    pages, pools_of = Counter(), defaultdict(set)
    for row in rows:
        if row.get("status") == 200:  # so short a crawl leaves one WARC file for each pool
            pages[row["file"]] += 1
            pools_of[tuple(urlsplit(row["url"]).hostname.split(".")[-2:])].add(row["file"])
    shares = ", ".join(f"{count / pages.total():.0%}" for _, count in pages.most_common())
    print(f"| {name} | {assign} | {shares} | {max(map(len, pools_of.values()))} |", flush=True)


def pools():
    """Runs in namespaces of its own, where loopback is the only network and /etc/hosts is ours."""
    with tempfile.NamedTemporaryFile("w") as hosts:
        hosts.writelines(f"{address} {host}\n" for web in WEBS.values() for host, address in web.items())
        hosts.flush()
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        subprocess.run(["mount", "--bind", hosts.name, "/etc/hosts"], check=True)
        print("| Web | assign | Pages by pool | Most pools on a domain |\n|---|---|---|---|")
        for name in WEBS:
            for assign in ("domain", "ip"):
                split(name, assign)


def pools_in_namespace():
    user = ["--map-root-user"] if os.geteuid() else []
    script = "from tests.bench.closure import pools; pools()"
    subprocess.run(["unshare", *user, "--net", "--mount", sys.executable, "-c", script], check=True)


if __name__ == "__main__":
    print("| Closure | Dispatchers | Off range | Formula | Forwarded | Formula | Bytes a page |\n" + "|---" * 7 + "|")
    by_closure = {closure: communication(closure, 3) for closure in CLOSURES}
    by_dispatchers = {n: by_closure[0.9] if n == 3 else communication(0.9, n) for n in DISPATCHERS}
    if sys.argv[1:]:
        plot(sys.argv[1], by_closure, by_dispatchers)
    print(flush=True)
    pools_in_namespace()
