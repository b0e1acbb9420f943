"""`orbweave locality`: reads dispatchers' logs and prints how many links stayed local."""

import argparse
import contextlib
import sys
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from crawler.base import values
from crawler.base.errors import UserError
from dispatcher.cli.report import figures, page, text

_DAYS_AGO = {"today": 0, "yesterday": 1}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "logs", nargs="*", metavar="LOG",
        help="a log (plain, gzip or journalctl's output), a folder of logs, or - for standard input (the default)",
    )  # fmt: skip
    when = "2027-01-02, 2027-01-02T10:00+01:00, yesterday, or an age such as 6h; UTC unless stated"
    parser.add_argument("--since", type=moment, metavar="TIME", help=f"count from this time: {when}")
    parser.add_argument("--until", type=moment, metavar="TIME", help="count up to this time")
    formats = parser.add_mutually_exclusive_group()
    for flag, write, help in (
        ("--json", text.as_json, "print every figure as JSON"),
        ("--csv", text.as_csv, "print a row for each dispatcher"),
        ("--html", page.as_html, "print one self-contained page with charts"),
    ):
        formats.add_argument(flag, dest="write", action="store_const", const=write, help=help)


def moment(given: str) -> datetime:
    now, words = datetime.now(UTC), given.strip().lower()
    if words == "now":
        return now
    if words in _DAYS_AGO:
        return now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=_DAYS_AGO[words])
    with contextlib.suppress(ValueError):
        time = datetime.fromisoformat(words.removesuffix("utc").strip().upper())
        return time if time.tzinfo else time.replace(tzinfo=UTC)
    if not words.isdigit():  # a bare number could be a year, an age or a Unix time
        with contextlib.suppress(ValueError, OverflowError):
            return now - timedelta(seconds=values.duration(words.removeprefix("-").removesuffix("ago")))
    raise argparse.ArgumentTypeError(f"{given!r} is not a time such as 2027-01-02T10:00, yesterday or 6h")


def table(paths: Iterable[Path | str]) -> str:
    """The report on these logs or folders, as a table with no final newline."""
    return text.as_table(figures.build(paths))


def run(args: argparse.Namespace) -> int:
    if not args.logs and sys.stdin.isatty():
        raise UserError("name a log or a crawl's folder, or pipe journalctl's output in")
    if args.since and args.until and args.since > args.until:
        raise UserError("--since is later than --until")
    report = figures.build(args.logs or ["-"], args.since, args.until)
    print((args.write or text.as_table)(report))
    if args.write is text.as_csv:  # the one format with no place for them
        print(text.notes(report), file=sys.stderr, end="\n" * bool(report.notes))
    return 0
