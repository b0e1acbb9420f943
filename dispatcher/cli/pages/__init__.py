"""`orbweave pages`: lists, reads, verifies, removes and exports what is in a page store. No daemon is needed."""

import argparse
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from crawler.base import urls
from dispatcher.cli.main import Parser
from dispatcher.cli.pages import exporting, reading, upkeep


class _Action(Parser):
    """Takes flags among its positional arguments, and names a wrong flag itself."""

    _parsing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._parsing:
            return super().parse_known_args(args, namespace)
        self._parsing = True
        return self.parse_intermixed_args(args, namespace), []


def _date(given: str) -> str:
    """The last WARC date within the time given: a day or a second counts to its end."""
    from dispatcher.cli.locality import moment

    given = re.sub(r"^(\d{8})(\d{6})$", r"\1T\2", given.strip())
    try:
        time: datetime = moment(given).astimezone(UTC)
    except OverflowError:
        raise argparse.ArgumentTypeError(f"{given!r} is out of range") from None
    if re.fullmatch(r"[\d-]+|today|yesterday", given.lower()):
        time = time.replace(hour=23, minute=59, second=59)
    return f"{time.year:04}-{time:%m-%dT%H:%M:%S}.{time.microsecond or 999999:06}Z"


def _domain(given: str) -> str:
    text = given.strip().removeprefix("*").removeprefix(".")
    url = urls.canonical(text if "://" in text else f"http://{text}")
    host = urls.host_of(url) if isinstance(url, str) else ""
    if (
        not isinstance(url, str)
        or url.partition("://")[2] != host + "/"
        or not re.fullmatch(r"[\w.:\[\]-]*\w[.\]]?", host)
    ):
        raise argparse.ArgumentTypeError(f"{given!r} is not a domain such as example.com, without port or path")
    return host.rstrip(".")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True, parser_class=_Action)

    def action(name: str, act: Callable[[argparse.Namespace], int], help: str) -> Callable[..., object]:
        sub = actions.add_parser(name, help=help, description=help[0].upper() + help[1:] + ".", allow_abbrev=False)
        sub.set_defaults(act=act)
        if name == "get":
            sub.add_argument("url", metavar="URL")
        sub.add_argument(
            "sources", nargs="*", default=[], metavar="SOURCE", help="a folder, searched at any depth, or s3://…"
        )
        sub.add_argument("--out", action="append", default=[], metavar="DIR", help="read this crawl's folder")
        sub.add_argument("--config", metavar="FILE", help="read this cluster's page store, with its [s3] settings")
        return sub.add_argument

    only = {"type": _domain, "default": None, "help": "only this domain and its subdomains"}
    at = {"type": _date, "metavar": "TIME", "help": "as it was then: 2027-01-02, 2027-01-02T10:00Z, or an age, as 6h"}
    add = action("list", reading.list_captures, "print a line for each capture, by URL and then by time")
    add("--domain", **only)
    add("--json", action="store_true", help="print JSON Lines, with the file and offset of each")
    add = action("get", reading.get, "print a URL's latest content")
    add("--at", **at)
    add("--headers", action="store_true", help="print the response's head instead")
    add("--raw", action="store_true", help="do not undo Content-Encoding")
    add = action("verify", upkeep.check, "check every record, index and revisit")
    add("--reindex", action="store_true", help="make missing and wrong indexes anew")
    add = action("remove", upkeep.take_down, "erase every capture of a domain and its subdomains")
    add("--domain", type=_domain, required=True)
    add("--dry-run", action="store_true", help="only count them")
    add = action(
        "export", exporting.write, "write each page's latest version as JSON Lines, or the whole store as WACZ"
    )
    add("-o", "--output", type=Path, metavar="FILE", help="instead of standard output")
    add("--format", choices=("jsonl", "wacz"), help="by default wacz if FILE ends so, and otherwise jsonl")
    add("--domain", **only)
    add("--at", **at)
    add("--all", action="store_true", help="every capture: old versions, errors and assets too")
    add("--cursor", type=Path, metavar="FILE", help="only what is new, changed or gone since the last run with FILE")
    add("--follow", action="store_true", help="keep writing what is new, changed or gone")


def run(args: argparse.Namespace) -> int:
    status: int = args.act(args)
    return status
