"""`orbweave crawl`: settles the flags and the folder, and starts the processes before it imports anything slow."""

import argparse
import contextlib
import dataclasses
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from crawler.base import config, values
from crawler.base.errors import UserError
from crawler.base.folders import hold, write_whole
from crawler.base.seeds import Seed, parse_seed
from crawler.base.settings import Config, CrawlSettings, DispatcherSettings, NodeSettings
from crawler.base.text import printable
from crawler.base.urls import origin_of, split_origin
from dispatcher.cli.local.children import Job, start

MAX_PROCESSES = 256


def _number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= MAX_PROCESSES:
        raise argparse.ArgumentTypeError(f"expected a number from 1 to {MAX_PROCESSES}")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "orbweave crawl [URL...] [--seeds FILE] --out DIR [options]"
    parser.add_argument("urls", nargs="*", metavar="URL", help="a seed: a page, a sitemap, a feed or a bare domain")
    parser.add_argument("--seeds", action="append", default=[], metavar="FILE", help="text or CSV, or - for stdin")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the crawl's folder")
    parser.add_argument("--dispatchers", type=_number, metavar="N", help="(default: one for each 8 cores)")
    parser.add_argument("--pools", type=_number, metavar="N", help="for each dispatcher (default: a core each)")
    parser.add_argument("--config", metavar="FILE", help="take [crawl] and [origins] from this file")
    parser.add_argument("--refresh", action="store_true", help="visit every URL of the crawl once more")
    config.add_flags(parser)


def _opened(texts: list[str]) -> list[tuple[str, int]]:
    """The hosts and ports that the command line itself names as localhost or by address."""
    opened = []
    for seed in map(parse_seed, texts):
        if isinstance(seed, Seed):
            _, host, port = split_origin(origin_of(seed.url))
            with contextlib.suppress(ValueError):
                if host == "localhost" or values.network(host.strip("[]")):
                    opened += [(host, port), (host, 80)] if seed.bare and port == 443 else [(host, port)]
    return opened


def _remember(state: Path, settings: CrawlSettings, dispatchers: int | None, cores: int, sockets: str) -> int:
    """Say which settings differ from the last run's, and keep these. Returns the number of dispatchers."""
    file, now = state / "crawl.json", dataclasses.asdict(settings)
    now = json.loads(json.dumps({f.name: now[f.name] for f in dataclasses.fields(settings) if f.repr}))
    count = dispatchers or max(cores // 8, 1)
    if file.exists():
        before = json.loads(file.read_bytes())
        count = before["dispatchers"]
        if dispatchers not in (None, count):
            print(f"This crawl began with --dispatchers {count}, and keeps that number.", file=sys.stderr)
        for key, value in now.items():
            if (old := before["settings"].get(key, value)) != value:
                print(printable(f"Changed: {config.flag(key)} {_shown(old)} -> {_shown(value)}"), file=sys.stderr)
        for socket in Path(before["sockets"]).glob("*.sock"):  # left by a run that was killed
            with contextlib.suppress(OSError):
                socket.unlink()
                socket.parent.rmdir()
    write_whole(file, json.dumps({"dispatchers": count, "sockets": sockets, "settings": now}, indent=1).encode())
    return count


def _shown(value: object) -> str:
    return "unset" if value in (None, "", []) else json.dumps(value).removesuffix(".0")


def run(args: argparse.Namespace) -> int:
    settings = config.with_flags(config.load(args.config) if args.config else Config(), args)
    out: Path = args.out.absolute()
    if not (args.urls or args.seeds or (out / "state/crawl.json").exists()):
        raise UserError(f"give a URL or --seeds FILE; {args.out} holds no crawl to resume")
    for path in args.seeds:
        if path != "-":
            os.stat(path)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # A socket's path has room for about 100 bytes.
    sockets = tempfile.mkdtemp(prefix="orbweave-", dir=None if len(tempfile.gettempdir()) < 60 else "/tmp")
    try:
        with hold(out / "state", "another crawl"):
            count = _remember(out / "state", settings.crawl, args.dispatchers, cores, sockets)
            cluster = Config(
                state_dir=str(out / "state"),
                pages=str(out / "pages"),
                general=NodeSettings(f"unix:{sockets}/general.sock"),
                dispatchers={f"d{n}": DispatcherSettings(f"unix:{sockets}/d{n}.sock") for n in range(count)},
                crawl=settings.crawl,
                revisit=settings.revisit,
                origins=settings.origins,
            )
            pools, opened = args.pools or max(cores // count, 1), _opened(args.urls)
            (out / "logs").mkdir(exist_ok=True)
            jobs = [
                Job(cluster, name, pool, out / "logs", opened, args.refresh)
                for pool in range(pools + 1)
                for name in cluster.dispatchers
            ]
            children = [start(job) for job in jobs]
            from dispatcher.cli.local.conductor import conduct

            return conduct(cluster, children, args)
    finally:
        shutil.rmtree(sockets, ignore_errors=True)
