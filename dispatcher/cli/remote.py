"""Reaching the Admin service of a cluster (--config) or of a running crawl (--out)."""

import argparse
import getpass
import json
import os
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
    target.add_argument("--out", type=Path, metavar="DIR", help="a crawl's folder")


class Remote:
    def __init__(self, args: argparse.Namespace) -> None:
        self._out, identity = args.out, None
        if args.config:
            cluster = config.load(args.config)
            identity = load_identity(cluster, "admin")
            self._addresses = [node.address for node in (cluster.general, *cluster.dispatchers.values()) if node]
        elif (file := args.out / "state/crawl.json").exists():
            self._addresses = [f"unix:{json.loads(file.read_bytes())['sockets']}/general.sock"]
        else:
            raise UserError(f"{args.out} holds no crawl")
        self.channels = Channels(identity, _user())

    async def find(self) -> str:
        """The address of a node that answers. Each has a head start on the next, so a dead one costs little."""
        found, failures = "", dict[str, Refusal]()

        async def ask(address: str) -> None:
            nonlocal found
            try:
                await self.channels.call(address, "Admin/GetOwner", pb.UrlRequest(url="example.org"), pb.Owner, 5)
                found = found or address
                nursery.cancel_scope.cancel()
            except Refusal as refusal:
                failures[address] = refusal

        async with trio.open_nursery() as nursery:
            for address in self._addresses:
                nursery.start_soon(ask, address)
                await trio.sleep(0.1)
        if found:
            return found
        if self._out:
            raise UserError(f"no crawl is running in {self._out}")
        if not self._addresses:
            raise UserError("the configuration names no dispatcher")
        refusals = [failures[address] for address in self._addresses]
        absent = (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED)
        raise next((one for one in refusals if one.code not in absent), UserError(f"no node is up: {refusals[0]}"))


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
