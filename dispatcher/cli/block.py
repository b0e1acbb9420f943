"""`orbweave block`."""

import argparse
import contextlib
import os
import sys

import trio

from crawler.base.disk import hold
from crawler.base.domains import Suffixes
from crawler.base.errors import Refusal, UserError
from crawler.base.text import printable
from crawler.wire import admin_pb2 as pb
from dispatcher.admin.requests import domain_in
from dispatcher.cli.local import blocks
from dispatcher.cli.remote import Remote, add_target


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("domains", nargs="+", metavar="DOMAIN", help="a host or URL stands for its whole domain")
    parser.add_argument("--reason", default="", metavar="TEXT", help="for the log")
    parser.add_argument("--undo", action="store_true", help="lift the block")
    add_target(parser)


def run(args: argparse.Namespace) -> int:
    return trio.run(_block, args)


async def _block(args: argparse.Namespace) -> int:
    remote, status = Remote(args), 0
    with contextlib.ExitStack() as stack:
        try:
            address = await remote.find()
        except UserError:
            if not args.out:
                raise
            address = ""
            stack.enter_context(hold(args.out / "state", "a crawl that is starting or stopping; try again"))
        for text in args.domains:
            request = pb.DomainRequest(domain=os.fsencode(text).decode(errors="replace"), reason=printable(args.reason))
            try:
                if address:
                    rules = await remote.channels.call(address, blocks.method(not args.undo), request, pb.Rules, 30)
                else:
                    domain = domain_in(request.domain, Suffixes.shipped())
                    rules = pb.Rules(domain=domain, blocked=not args.undo, reason=request.reason)
                    blocks.keep(args.out, rules)
            except Refusal as refusal:  # the others are as urgent
                print(f"orbweave: {printable(str(refusal))}", file=sys.stderr)
                status = 1
                continue
            late = f"not yet known to {', '.join(rules.unreachable)}" if rules.unreachable else ""
            state = f"{rules.domain} is {'blocked' if rules.blocked else 'no longer blocked'}"
            print(printable("; ".join(filter(None, (state, late, rules.note)))))
    return status
