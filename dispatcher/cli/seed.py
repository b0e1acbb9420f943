"""`orbweave seed`."""

import argparse

import trio

from crawler.base.errors import UserError
from dispatcher.cli.local.summary import Progress
from dispatcher.cli.remote import Remote, add_target
from dispatcher.cli.seeding import send_seeds


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL", help="a page, a sitemap, a feed or a bare domain")
    parser.add_argument("--seeds", action="append", default=[], metavar="FILE", help="text or CSV, or - for stdin")
    add_target(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.urls or args.seeds):
        raise UserError("give a URL or --seeds FILE")

    async def send() -> int:
        remote, progress = Remote(args), Progress()
        accepted, bad = await send_seeds(remote.channels, await remote.find(), args.urls, args.seeds, None, progress)
        progress.clear()
        print(f"{accepted:,} seed{'s' * (accepted != 1)} added" + (f", {bad:,} bad" if bad else ""))
        return 0 if accepted else 1

    return trio.run(send)
