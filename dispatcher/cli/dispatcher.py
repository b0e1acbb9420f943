"""`orbweave dispatcher`."""

import argparse
from collections.abc import Callable

import trio

from crawler.base import config, process
from crawler.base.settings import Config
from dispatcher.regional import daemon
from dispatcher.regional.node import Mode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", required=True, metavar="FILE", help="the cluster's configuration")
    parser.add_argument("--name", required=True, help="which of its [dispatchers] to run")


def run(args: argparse.Namespace) -> int:
    async def until_stopped(reconfigure: Callable[[Config], None]) -> None:
        await process.until_stopped(lambda: reconfigure(config.load(args.config)))

    trio.run(daemon.run, config.load(args.config), args.name, Mode(), until_stopped)
    return 0
