"""`orbweave block`."""

import argparse

from crawler.base.text import printable
from crawler.wire import admin_pb2 as pb
from crawler.wire.bridge import Channels
from dispatcher.cli.remote import add_target, with_admin


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("domains", nargs="+", metavar="DOMAIN", help="a host or URL stands for its whole domain")
    parser.add_argument("--reason", default="", metavar="TEXT", help="for the log")
    parser.add_argument("--undo", action="store_true", help="lift the block")
    add_target(parser)


def run(args: argparse.Namespace) -> int:
    async def block(channels: Channels, address: str) -> int:
        for domain in args.domains:
            request = pb.DomainRequest(domain=domain, reason=args.reason)
            rules = await channels.call(address, "Admin/Unblock" if args.undo else "Admin/Block", request, pb.Rules, 30)
            late = f"; not yet known to {', '.join(rules.unreachable)}" if rules.unreachable else ""
            print(printable(f"{rules.domain} is {'blocked' if rules.blocked else 'no longer blocked'}{late}"))
        return 0

    return with_admin(args, block)
