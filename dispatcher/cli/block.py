"""`orbweave block`."""

import argparse
import os
import sys

import trio

from crawler.base.errors import Refusal
from crawler.base.text import printable
from crawler.wire import admin_pb2 as pb
from dispatcher.cli.remote import Remote, add_target


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("domains", nargs="+", metavar="DOMAIN", help="a host or URL stands for its whole domain")
    parser.add_argument("--reason", default="", metavar="TEXT", help="for the log")
    parser.add_argument("--undo", action="store_true", help="lift the block")
    add_target(parser)


def run(args: argparse.Namespace) -> int:
    async def block() -> int:
        remote, method, status = Remote(args), "Admin/Unblock" if args.undo else "Admin/Block", 0
        address = await remote.find()
        for domain in args.domains:
            request = pb.DomainRequest(
                domain=os.fsencode(domain).decode(errors="replace"), reason=printable(args.reason)
            )
            try:
                rules = await remote.channels.call(address, method, request, pb.Rules, 30)
            except Refusal as refusal:  # the others are as urgent
                print(f"orbweave: {printable(str(refusal))}", file=sys.stderr)
                status = 1
                continue
            late = f"not yet known to {', '.join(rules.unreachable)}" if rules.unreachable else ""
            state = f"{rules.domain} is {'blocked' if rules.blocked else 'no longer blocked'}"
            print(printable("; ".join(filter(None, (state, late, rules.note)))))
        return status

    return trio.run(block)
