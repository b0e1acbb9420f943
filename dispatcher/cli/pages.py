"""`orbweave pages`: lists, reads, verifies, removes and exports what is in a page store. No daemon is needed."""

import argparse
import codecs
import contextlib
import io
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from crawler.base import disk, urls
from crawler.base.errors import UserError
from crawler.base.settings import S3Settings
from crawler.base.text import human_bytes, printable
from crawler.pages.shelf import Shelf, open_shelf
from crawler.pages.store import Store, Version, current
from dispatcher.cli.main import Parser

MAX_DECODED_BYTES = 2**30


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
    add = action("list", _list, "print a line for each capture, by URL and then by time")
    add("--domain", **only)
    add("--json", action="store_true", help="print JSON Lines, with the file and offset of each")
    add = action("get", _get, "print a URL's latest content")
    add("--at", **at)
    add("--headers", action="store_true", help="print the response's head instead")
    add("--raw", action="store_true", help="do not undo Content-Encoding")
    add = action("verify", _verify, "check every record, index and revisit")
    add("--reindex", action="store_true", help="make missing and wrong indexes anew")
    add = action("remove", _remove, "erase every capture of a domain and its subdomains")
    add("--domain", type=_domain, required=True)
    add("--dry-run", action="store_true", help="only count them")
    add = action("export", _export, "write each page's latest version as JSON Lines, or the whole store as WACZ")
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


def _say(message: str) -> None:
    print(f"orbweave: {printable(message)}", file=sys.stderr)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _shelves(args: argparse.Namespace, may_appear: bool = False) -> list[Shelf]:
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
        _say(f"waiting for {location}, which does not exist yet")
    return [open_shelf(location, s3) for location in dict.fromkeys(locations)]


def _store(shelves: list[Shelf]) -> Store:
    store = Store(shelves)
    if store.foreign:
        _say(f"left out {_count(len(store.foreign), 'WARC file')} not named by Orbweave, such as {store.foreign[0]}")
    if not store.warcs:
        raise UserError(f"no WARC files in {', '.join(shelf.location for shelf in shelves)}")
    return store


def _list(args: argparse.Namespace) -> int:
    def as_text(version: Version) -> bytes:
        entry, content = version.entry, version.content or version.entry
        size = "revisit" if entry.refers_to else human_bytes(int(entry.length))
        media_type = printable(content.mime) or "-"
        return f"{entry.date[:19]}Z  {entry.status}  {size:>8}  {media_type:<24}  {printable(entry.url)}\n".encode()

    def as_json(version: Version) -> bytes:
        entry = version.entry
        fields = {
            "url": entry.url, "time": entry.date, "status": int(entry.status),
            "media_type": (version.content or entry).mime, "revisit_of": entry.refers_to or None,
            "digest": entry.digest, "file": entry.filename, "offset": int(entry.offset), "length": int(entry.length),
        }  # fmt: skip
        return msgspec.json.encode(fields) + b"\n"

    for history in _store(_shelves(args)).histories(args.domain or ""):
        sys.stdout.buffer.writelines(map(as_json if args.json else as_text, history))
    return 0


def _version(store: Store, given: str, at: str) -> Version:
    spellings = [
        urls.canonical(text) for text in ([given] if "://" in given else [f"https://{given}", f"http://{given}"])
    ]
    if not isinstance(first := spellings[0], str):
        raise UserError(f"{given}: {first.value}")
    alike = store.alike(first)
    if not (history := next((alike[url] for url in spellings if isinstance(url, str) and url in alike), None)):
        raise UserError(f"{given} is not in the page store" + (f"; {next(iter(alike))} is" if alike else ""))
    if not (version := current(history, at)):
        raise UserError(f"{given} was first fetched at {history[0].entry.date[:19]}Z")
    return version


class _Forward(io.RawIOBase):
    """Chunks as a file that is read once from its start."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)

    def seek(self, offset: int, whence: int = 0) -> int:
        return 0

    def read(self, size: int = -1) -> bytes:
        return next(self._chunks, b"")


def _get(args: argparse.Namespace) -> int:
    from crawler.parse.encodings import content

    if args.sources and (os.path.isdir(args.url) or args.url.startswith("s3://")) and "://" in args.sources[-1]:
        args.url, args.sources = args.sources[-1], [args.url, *args.sources[:-1]]
    store = _store(_shelves(args))
    version = _version(store, args.url.strip(), args.at or "")
    if not version.content:
        raise UserError(
            f"{args.url} is as it was at {version.entry.refers_to}, but that response is not in these files"
        )
    record = store.record(version.content)
    chunks, decoding = record.body, not (args.raw or args.headers) and "content-encoding" in record.headers
    if args.headers:
        chunks = iter([record.head])
    elif decoding:
        chunks = content(record.headers, cast(IO[bytes], _Forward(record.body)), MAX_DECODED_BYTES)
    size = 0
    if sys.stdout.isatty():  # a page must not steer the terminal
        for text in codecs.iterdecode(chunks, "utf-8", "replace"):
            sys.stdout.write(re.sub(r"[^\n\t]+", lambda run: printable(run[0]), text.replace("\r", "")))
    else:
        size = sum(map(sys.stdout.buffer.write, chunks))
    sys.stdout.flush()
    if decoding and size >= MAX_DECODED_BYTES:
        raise UserError("cut at 1 GiB of unpacked content; --raw gives the body as it was sent")
    record.read(0)  # to its checksum
    if record.status >= 300:
        target = record.headers.get("location")
        _say(f"the server answered {record.status}" + (f", pointing to {target}" if target else ""))
    if cause := record.fields.get("warc-truncated"):
        _say(f"this body was cut short when it was fetched ({cause})")
    return 0


def _verify(args: argparse.Namespace) -> int:
    from crawler.pages.verify import verify

    store = _store(_shelves(args))
    verdict = verify(store, args.reindex, lambda fault: print(printable(fault)))
    still_open = sum(warc.is_open for warc in store.warcs.values())
    print(
        f"{_count(verdict.captures, 'capture')} in {_count(len(store.warcs), 'file')}"
        + (f" ({still_open} open)" if still_open else "")
        + (f", {verdict.reindexed} indexed anew" if verdict.reindexed else "")
        + f": {_count(verdict.faults, 'fault') if verdict.faults else 'no faults'}"
    )
    return 1 if verdict.faults else 0


def _remove(args: argparse.Namespace) -> int:
    from publicsuffixlist import PublicSuffixList

    from crawler.pages.removal import remove

    if PublicSuffixList(accept_unknown=False).is_public(args.domain):
        raise UserError(f"{args.domain} is a public suffix, shared by many sites; name one domain under it")
    shelves, whose = _shelves(args), f"of {args.domain} and its subdomains"
    store = _store(shelves)
    if args.dry_run:
        print(f"would remove {_count(sum(map(len, store.histories(args.domain))), 'capture')} {whose}")
        return 0
    done = remove(shelves, args.domain)
    if done.captures:
        print(f"removed {_count(done.captures, 'capture')} {whose} from {_count(done.files, 'file')}")
        print(f"a crawl may fetch them again, unless it is told: orbweave block {args.domain}")
    elif not done.left:
        print(f"found no captures {whose}")
    if store.remote:
        _say("pools keep files on their own disks until they are uploaded: run this on each pool's host, with --config")
    for path in done.left:
        _say(f"{path} is being written and still holds some; block the domain, then run this again")
    return 1 if done.left else 0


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


def _export(args: argparse.Namespace) -> int:
    from crawler.pages import export, follow, render, wacz
    from crawler.pages.cursor import Cursor

    as_wacz = args.format == "wacz" or (not args.format and args.output and args.output.suffix.lower() == ".wacz")
    following, domain, faults = args.follow or args.cursor, args.domain or "", 0
    if as_wacz and (following or domain or args.at):
        raise UserError("a WACZ file holds the whole store: --follow, --cursor, --domain and --at do not apply")
    if as_wacz and not args.output and sys.stdout.isatty():
        raise UserError("name the WACZ file with --output")
    if following and (args.at or args.all):
        raise UserError("--at and --all do not go with --follow or --cursor")

    def fault(message: str) -> None:
        nonlocal faults
        faults += 1
        _say(message)

    shelves = _shelves(args, may_appear=args.follow)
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
    store = _store(shelves)
    with _output(args.output, append=False) as out:
        if as_wacz:
            wacz.write(store, out, fault)
        else:
            choose, line_of = (export.every, render.any_line) if args.all else (export.standing, render.page_line)
            for batch in render.render(line_of, export.pages(store, choose(store, domain, args.at or ""), fault)):
                out.write(b"".join(batch.lines))
    return 1 if faults else 0
