"""`orbweave pages export`."""

import argparse
import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from crawler.base import disk
from crawler.base.errors import UserError
from dispatcher.cli.pages.sources import open_shelves, open_store, say


@contextlib.contextmanager
def _output(path: Path | None, append: bool) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
    elif not path.absolute().parent.is_dir():
        raise UserError(f"{path.parent}: no such folder")
    elif append or path.is_symlink() or (path.exists() and not path.is_file()):
        with open(path, "ab" if append else "wb") as file:
            yield file
    else:
        with disk.replacing(path) as file:
            yield file


def write(args: argparse.Namespace) -> int:
    from crawler.pages import export, follow, render, wacz
    from crawler.pages.cursor import Cursor

    as_wacz = args.format == "wacz" or (not args.format and args.output and args.output.suffix.lower() == ".wacz")
    following, domain, faults = args.follow or args.cursor, args.domain or "", 0
    if not args.format and args.output and args.output.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xml", ".warc"):
        raise UserError(f"export writes JSON Lines (.jsonl) or WACZ (.wacz), not {args.output.suffix}")
    if as_wacz and (following or domain or args.at):
        raise UserError("a WACZ file holds the whole store: --follow, --cursor, --domain and --at do not apply")
    if as_wacz and not args.output and sys.stdout.isatty():
        raise UserError("name the WACZ file with --output")
    if following and (args.at or args.all):
        raise UserError("--at and --all do not go with --follow or --cursor")

    def fault(message: str) -> None:
        nonlocal faults
        faults += 1
        say(message)

    shelves = open_shelves(args, may_appear=args.follow)
    if following:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0 if args.follow else 143))
        with _output(args.output, append=True) as out:
            cursor = Cursor(args.cursor, out)
            try:
                follow.changes(shelves, cursor, domain, args.follow, fault)
            except (SystemExit, KeyboardInterrupt):
                cursor.interrupted()
                raise
        return 1 if faults else 0
    store = open_store(shelves)
    with _output(args.output, append=False) as out:
        if as_wacz:
            wacz.write(store, out, fault)
        else:
            choose, line_of = (export.every, render.any_line) if args.all else (export.standing, render.page_line)
            for batch in render.render(line_of, export.pages(store, choose(store, domain, args.at or ""), fault)):
                out.write(b"".join(batch.lines))
    return 1 if faults else 0
