"""Finds locality lines in logs, whatever surrounds them. Memory is one block, however long a file or a line is."""

import codecs
import contextlib
import gzip
import json
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from crawler.base.errors import UserError

BLOCK_BYTES = 2**20  # also the longest line that is sure to be read

Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=2.0**63)]
UNREAD = msgspec.Raw(b"null")


class Line(msgspec.Struct, gc=False):
    """One locality line. Its tables stay undecoded, since only a few lines' tables are ever needed."""

    event: Literal["locality"]
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    dispatcher: str
    links: Count
    in_range: Count
    cluster: str = ""
    incarnation: str | int = ""
    epoch: Count | None = None
    share: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    scope: str = ""
    pages: Count = 0
    same_domain: Count = 0
    off_range: Count = 0
    forwarded: Count = 0
    forwarded_bytes: Count = 0
    out_of_scope: Count | None = None
    link_bytes: Count | None = None
    off_range_bytes: Count | None = None
    forwarded_plain_bytes: Count | None = None
    expected_in_range: Amount | None = None
    hashed_in_range: Amount | None = None
    peers: msgspec.Raw = UNREAD
    kinds: msgspec.Raw = UNREAD
    leaks: msgspec.Raw = UNREAD


class _JournalEntry(msgspec.Struct):
    MESSAGE: str


_decode = msgspec.json.Decoder(Line).decode
_decode_all = msgspec.json.Decoder(Line).decode_lines
_decode_entry = msgspec.json.Decoder(_JournalEntry).decode
_first_value = json.JSONDecoder().raw_decode
_EVENT = re.compile(rb'"event\\?"\s*:\s*\\?"locality\\?"')
_LOG_NAME = re.compile(r"\.(log|jsonl)([.-]\d[\d_.-]*)?(\.gz)?$")
_UNREADABLE = (ValueError, RecursionError)
_BACKSLASH = ord("\\")

DAMAGED = "torn or damaged locality lines, skipped"
HIDDEN = "long journal messages hidden by journalctl, which shows them with --all"


def files(paths: Iterable[Path | str]) -> Iterator[str]:
    """The files that `paths` stand for: a folder means its logs, but for those of one line a URL."""
    for path in map(str, paths):
        if path == "-" or not Path(path).is_dir():
            yield path
            continue
        logs = [
            str(log)
            for pattern in ("*", "logs/*", "*/logs/*")
            for log in sorted(Path(path).glob(pattern))
            if _LOG_NAME.search(log.name) and not log.name.startswith(("urls.", "urls-")) and log.is_file()
        ]
        if not logs:
            raise UserError(f"no logs in {path}: looked for *.log there, in logs/ and in */logs/")
        yield from logs


def read(path: str, trouble: Counter[str]) -> Iterator[list[Line]]:
    """The lines of a plain or gzip file ("-" is standard input), a block's worth at a time."""
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        if file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise UserError(f"{path} is UTF-16 text; save it as UTF-8")
        block = bytearray()
        try:
            stream = gzip.GzipFile(fileobj=file) if file.peek(1)[:1] == b"\x1f" else file
            while piece := stream.read1(2**16):
                block += piece
                if len(block) >= 2 * BLOCK_BYTES:
                    # A cut before "{" keeps an object that is spread over lines in one piece.
                    cut = block.rfind(b"\n{", BLOCK_BYTES) + 1 or block.rfind(b"\n", BLOCK_BYTES) + 1 or len(block)
                    yield scan(bytes(block[:cut]), trouble)
                    del block[:cut]
        except (EOFError, gzip.BadGzipFile, zlib.error):
            trouble[f"damaged gzip file, read as far as it goes ({path})"] += 1
        yield scan(bytes(block), trouble)


def scan(block: bytes, trouble: Counter[str]) -> list[Line]:
    """The locality lines in a block of whole lines."""
    with contextlib.suppress(*_UNREADABLE):
        return _decode_all(block)  # a dispatcher's own file holds nothing else
    block += b"\n"
    found: list[Line] = []
    find, end = block.find, 0
    if b'"__CURSOR"' in block[:8192]:
        trouble[HIDDEN] += block.count(b'"MESSAGE":null') + block.count(b'"MESSAGE" : null')
    while (word := find(b"locality", end)) >= 0:
        start, end = block.rfind(b"\n", 0, word) + 1, find(b"\n", word)
        try:
            text = block[find(b"{", start, end) : end]
            found.append(_decode(_decode_entry(text).MESSAGE if block[word + 8] == _BACKSLASH else text))
        except _UNREADABLE:
            found += _salvage(block, start, end, trouble)
    return found


def _salvage(block: bytes, start: int, end: int, trouble: Counter[str]) -> Iterator[Line]:
    """The slow way, for an object that shares its line with other output, is quoted, or goes on over many lines."""
    floor = max(0, start - 4096)
    for event in _EVENT.finditer(block, start, end):
        brace = max(block.rfind(b"{", floor, event.start()), floor)
        quoted = event[0].endswith(b'\\"')
        following = _EVENT.search(block, event.end())
        text = block[brace - quoted : following.start() if following else len(block)].decode(errors="replace")
        floor, line = event.end(), None
        with contextlib.suppress(*_UNREADABLE):
            value, length = _first_value(text)
            line = _decode(value if quoted and isinstance(value, str) else text[:length])
        if line:
            yield line
        else:
            trouble[DAMAGED] += 1
