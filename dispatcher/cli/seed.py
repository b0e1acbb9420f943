"""`orbweave seed`."""

import argparse

from crawler.base.errors import UserError
from crawler.wire.bridge import Channels
from dispatcher.cli.local.summary import Progress
from dispatcher.cli.remote import add_target, with_admin
from dispatcher.cli.seeding import send_seeds


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL", help="a page, a sitemap, a feed or a bare domain")
    parser.add_argument("--seeds", action="append", default=[], metavar="FILE", help="text or CSV, or - for stdin")
    add_target(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.urls or args.seeds):
        raise UserError("give a URL or --seeds FILE")

    async def send(channels: Channels, address: str) -> int:
        accepted, bad = await send_seeds(channels, address, args.urls, args.seeds, None, progress := Progress())
        progress.clear()
        print(f"{accepted:,} seed{'s' * (accepted != 1)} added" + (f", {bad:,} bad" if bad else ""))
        return 0 if accepted else 1

    return with_admin(args, send)
