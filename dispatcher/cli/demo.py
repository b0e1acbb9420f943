"""`orbweave demo`: a real crawl of a made-up web on loopback, then its locality report. It needs no network."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import trio

from crawler.base.errors import UserError
from crawler.base.text import printable
from dispatcher.cli import locality
from dispatcher.cli.demoweb import Web, loopback_sites

SITES, PAGES, CLOSURE, DISPATCHERS = 48, 40, 0.9, 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the WARC files and logs in this new folder")


async def crawl(web: Web, out: Path, *flags: str, quiet: bool = False) -> int:
    """Serve `web` while `orbweave crawl` archives it from its home pages. Returns the exit status."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as seeds:
        async with web.serving():
            print(*map(web.url, web.sites), sep="\n", file=seeds, flush=True)
            command = [sys.executable, "-P", "-m", "dispatcher", "crawl", "--seeds", seeds.name, f"--out={out}"]
            command += ["--delay", "0", "--ip-delay", "0", "--allow-net", "127.0.0.0/8", *flags]
            output = subprocess.DEVNULL if quiet else None
            done = await trio.run_process(command, stdin=None, stdout=output, stderr=output, check=False)
    return done.returncode


def run(args: argparse.Namespace) -> int:
    if args.out and args.out.exists() and any(args.out.iterdir()):
        raise UserError(f"{args.out} is not empty; the demo needs a folder of its own")
    print(f"Crawling {SITES} made-up sites of {PAGES} pages on loopback, with {DISPATCHERS} dispatchers.")
    print(f"{CLOSURE:.0%} of their links stay within the site.\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="orbweave-demo-") as scratch:
        out, web = args.out or Path(scratch), Web(loopback_sites(SITES), PAGES, CLOSURE)
        try:
            status = trio.run(crawl, web, out, "--dispatchers", str(DISPATCHERS))
        except* KeyboardInterrupt:
            raise KeyboardInterrupt from None
        if status:
            return max(status, 1)
        print(f"\n{locality.table([out])}\n")
    print(printable(f"The crawl is in {out}") if args.out else "Its files are deleted; --out DIR keeps them.")
    return 0
