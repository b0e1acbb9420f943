"""`orbweave general`."""

import argparse
import dataclasses

import trio

from crawler.base import config, process, values
from crawler.base.settings import Config, NodeSettings
from dispatcher.general.daemon import General


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", required=True, metavar="FILE", help="the cluster's configuration")
    parser.add_argument(
        "--address", type=values.address, metavar="HOST:PORT", help="with [etcd], the address of a further general one"
    )


def run(args: argparse.Namespace) -> int:
    def load() -> Config:
        settings = config.load(args.config)
        return dataclasses.replace(settings, general=NodeSettings(args.address)) if args.address else settings

    async def serve() -> None:
        general = General(load())
        async with general.serving():
            await process.until_stopped(lambda: general.reconfigure(load()))

    trio.run(serve)
    return 0
