"""`orbweave crawl`: settles the flags and the folder, and starts the processes before it imports grpc."""

import argparse
import contextlib
import errno
import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

from crawler.base import config, values
from crawler.base.disk import hold
from crawler.base.errors import UserError, explain
from crawler.base.seeds import Seed, parse_seed
from crawler.base.settings import Config, DispatcherSettings, NodeSettings
from crawler.base.urls import origin_of, split_origin
from dispatcher.cli.local import runs
from dispatcher.cli.local.children import Child, Job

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


def run(args: argparse.Namespace) -> int:
    out: Path = args.out.absolute()
    settings, opened, last = config.load(args.config) if args.config else Config(), _opened(args.urls), runs.last(out)
    flags = set(config.given(args))
    if not (args.urls or args.seeds):
        if last is None:
            raise UserError(f"give a URL or --seeds FILE; {args.out} holds no crawl to resume")
        opened, flags = last.opened, flags.union(last.flags)
        settings = last.inherited(settings if args.config else None, has_proxy=args.proxy is not None)
    settings = config.with_flags(settings, args)
    for path in args.seeds:
        if path != "-":
            os.stat(path)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # A socket's path has room for about 100 bytes.
    sockets = tempfile.mkdtemp(prefix="orbweave-", dir=None if len(tempfile.gettempdir()) < 60 else "/tmp")
    try:
        with hold(out / "state", "another crawl"):
            count = last.dispatchers if last else args.dispatchers or max(cores // 8, 1)
            if args.dispatchers not in (None, count):
                print(f"This crawl began with --dispatchers {count}, and keeps that number.", file=sys.stderr)
            this = runs.Run(str(out), count, sockets, opened, runs.without_secrets(settings), sorted(flags))
            runs.record(out, last, this)
            cluster = Config(
                state_dir=str(out / "state"),
                pages=str(out / "pages"),
                general=NodeSettings(f"unix:{sockets}/general.sock"),
                dispatchers={f"d{n}": DispatcherSettings(f"unix:{sockets}/d{n}.sock") for n in range(count)},
                crawl=settings.crawl,
                revisit=settings.revisit,
                origins=settings.origins,
            )
            pools = args.pools or max(cores // count, 1)
            (out / "logs").mkdir(exist_ok=True)
            jobs = [
                Job(cluster, name, pool, out / "logs", opened, args.refresh)
                for pool in range(pools + 1)
                for name in cluster.dispatchers
            ]
            gc.disable()
            children = [Child(job) for job in jobs]
            from dispatcher.cli.local.conductor import conduct

            gc.freeze()  # or it would all be searched again at exit
            gc.enable()
            return conduct(cluster, children, args)
    except Exception as error:
        if explain(error) == (full := os.strerror(errno.ENOSPC)):  # a failed write does not name its file
            raise UserError(f"{out}: {full}; make room, and run the same command to go on") from None
        raise
    finally:
        shutil.rmtree(sockets, ignore_errors=True)
