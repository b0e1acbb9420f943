"""Reaching the Admin service of a cluster (--config) or of a running crawl (--out)."""

import argparse
import json
from collections.abc import Awaitable, Callable
from pathlib import Path

import trio

from crawler.base import config
from crawler.base.errors import Code, Refusal, UserError
from crawler.wire import admin_pb2 as pb
from crawler.wire.bridge import Channels
from crawler.wire.identity import load_identity


def add_target(parser: argparse.ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--config", metavar="FILE", help="a cluster's configuration")
    target.add_argument("--out", type=Path, metavar="DIR", help="the folder of a running crawl")


def with_admin(args: argparse.Namespace, work: Callable[[Channels, str], Awaitable[int]]) -> int:
    """Run `work` with the address of the first node that answers."""
    if args.config:
        cluster = config.load(args.config)
        channels = Channels(load_identity(cluster, "admin"))
        addresses = [node.address for node in (cluster.general, *cluster.dispatchers.values()) if node]
    elif (file := args.out / "state/crawl.json").exists():
        channels, addresses = Channels(None), [f"unix:{json.loads(file.read_bytes())['sockets']}/general.sock"]
    else:
        raise UserError(f"{args.out} holds no crawl")

    async def run() -> int:
        failure = "the configuration names none"
        for address in addresses:
            try:
                await channels.call(address, "Admin/GetOwner", pb.UrlRequest(url="example.org"), pb.Owner, 3)
            except Refusal as refusal:
                if refusal.code not in (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED):
                    raise
                failure = str(refusal)
            else:
                return await work(channels, address)
        raise UserError(f"no node answers: {failure}" if args.config else f"no crawl is running in {args.out}")

    return trio.run(run)
