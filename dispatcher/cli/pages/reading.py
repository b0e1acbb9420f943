"""`orbweave pages list` and `get`."""

import argparse
import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from typing import IO, cast

import msgspec

from crawler.base import urls
from crawler.base.errors import UserError
from crawler.base.text import human_bytes, printable
from crawler.pages.store import Store, Version, current
from dispatcher.cli.pages.sources import open_shelves, open_store, say

MAX_DECODED_BYTES = 2**30


def list_captures(args: argparse.Namespace) -> int:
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

    for history in open_store(open_shelves(args)).histories(args.domain or ""):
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


def get(args: argparse.Namespace) -> int:
    from crawler.parse.encodings import content

    if args.sources and (os.path.isdir(args.url) or args.url.startswith("s3://")) and "://" in args.sources[-1]:
        args.url, args.sources = args.sources[-1], [args.url, *args.sources[:-1]]
    store = open_store(open_shelves(args))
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
        say(f"the server answered {record.status}" + (f", pointing to {target}" if target else ""))
    if cause := record.fields.get("warc-truncated"):
        say(f"this body was cut short when it was fetched ({cause})")
    return 0
