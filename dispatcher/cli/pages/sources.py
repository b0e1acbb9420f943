"""The page stores that a command line names, and the messages about them."""

import argparse
import os
import sys
from pathlib import Path

from crawler.base.errors import UserError
from crawler.base.settings import S3Settings
from crawler.base.text import printable
from crawler.pages.shelf import Shelf, open_shelf
from crawler.pages.store import Store


def say(message: str) -> None:
    print(f"orbweave: {printable(message)}", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def open_shelves(args: argparse.Namespace, may_appear: bool = False) -> list[Shelf]:
    locations, s3 = [*args.sources, *args.out], S3Settings()
    if args.config:
        from crawler.base.config import load

        config = load(args.config)
        s3, spool = config.s3, Path(config.state_dir, "spool")
        locations = locations or [config.page_store, *([str(spool)] if spool.is_dir() else [])]
    if not locations:
        raise UserError("name a crawl's folder, a folder of WARC files, s3://bucket/prefix, or --config FILE")
    for location in locations:
        if "://" in location or os.path.isdir(location):
            continue
        if location.endswith((".wacz", ".jsonl")):
            raise UserError(f"{location} is not a folder to read; the file to write is named with --output")
        if os.path.exists(location):
            raise UserError(f"{location} is a file; name the folder that holds the WARC files")
        if not may_appear:
            raise UserError(f"{location}: no such folder")
        say(f"waiting for {location}, which does not exist yet")
    return [open_shelf(location, s3) for location in dict.fromkeys(locations)]


def open_store(shelves: list[Shelf]) -> Store:
    store = Store(shelves)
    if store.foreign:
        say(f"left out {counted(len(store.foreign), 'WARC file')} not named by Orbweave, such as {store.foreign[0]}")
    if not store.warcs:
        raise UserError(f"no WARC files in {', '.join(shelf.location for shelf in shelves)}")
    return store
