"""`orbweave spider`."""

import argparse

import trio

from crawler import pool
from crawler.base import config


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", required=True, metavar="FILE", help="the cluster's configuration")
    parser.add_argument(
        "--dispatcher", required=True, metavar="NAME", help="the dispatcher to serve; a suffix as in east:2 is ignored"
    )


def run(args: argparse.Namespace) -> int:
    trio.run(pool.serve, lambda: pool.Pool(config.load(args.config), args.dispatcher.partition(":")[0]))
    return 0
