"""Lists of seeds as people have them: lines or a table, perhaps gzipped, in UTF-8 or with a byte-order mark.

The first lines decide the layout and the rest are streamed. After the title and header, every row that holds
anything gives a seed or a reason.
"""

import contextlib
import csv
import gzip
import io
import itertools
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from crawler.base.errors import UserError
from crawler.base.seeds import Seed, parse_seed

__all__ = ["BadSeed", "Seed", "parse_seed", "read_seeds"]

MAX_LINE_CHARS = 1 << 16
_SAMPLE_LINES = 200
_DELIMITERS = "\t,;|"
_NOT_LISTS = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a spreadsheet, a document or a zip file: unpack it, or save it as CSV",
    (b"%PDF", b"{\\rtf"): "is a formatted document: save it as plain text",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "is compressed, but not with gzip: unpack it first",
}
_MARKUP = re.compile(r"""\s*(?:<[?!]|<(?:html|urlset|sitemapindex|rss|feed|opml)\b|\[?\s*\{|\[\s*(?:"|$))""")
# A header's name for the column of seeds, the most telling first.
_HEADERS = [
    re.compile(rf"(?:.*[\W_])?(?:{names})s?(?:[\W_].*)?", re.IGNORECASE)
    for names in (
        "seed",
        "url|uri|loc",
        "link|website|homepage|web",
        "domain|host|hostname|origin",
        "site|address|page",
    )
]
_COMMENT = re.compile(r"""\s*(?:"?#|//(?:\s|$)|sep=.\s*$)""")
_DECORATION = re.compile(r"^(?:[-*•]|\d+[.):]?)\s+|\s+#.*")
_MEANT_AS_URL = re.compile(r"://|^\W*(?:https?\b|www\.)|^\S*[^\W\d]\.[^\W\d]\S*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class BadSeed:
    line: int
    text: str
    reason: str


def read_seeds(path: str) -> Iterator[Seed | BadSeed]:
    """The seeds of a file, or of standard input for `-`, in their order."""
    name = "standard input" if path == "-" else path
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            yield from _seeds(_lines(file, name), name)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UserError(f"{name} is a damaged or incomplete gzip file: get it again") from None
    except OSError as error:
        raise UserError(f"cannot read seeds from {name}: {error.strerror or error}") from None


def _lines(file: IO[bytes], name: str) -> Iterator[str]:
    stream = io.BufferedReader(file)  # type: ignore[type-var]
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = io.BufferedReader(gzip.GzipFile(fileobj=stream))  # type: ignore[arg-type]
    head = stream.peek(8)
    for signatures, advice in _NOT_LISTS.items():
        if head.startswith(signatures):
            raise UserError(f"{name} {advice}")
    text = io.TextIOWrapper(stream, "utf-16" if head.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    while line := text.readline(MAX_LINE_CHARS):
        yield line
        while len(line) == MAX_LINE_CHARS and line[-1] != "\n":  # too long to be a seed, and reported as one line
            line = text.readline(MAX_LINE_CHARS)


def _seeds(lines: Iterator[str], name: str) -> Iterator[Seed | BadSeed]:
    first: list[str] = []
    sample: list[str] = []
    for line in lines:
        first.append(line)
        if line.strip() and not _COMMENT.match(line):
            sample.append(line.strip("\n"))
        if len(sample) == _SAMPLE_LINES or len(first) == 50 * _SAMPLE_LINES:
            break
    if sample and sample[0].count("\0") > 1:
        raise UserError(f"{name} is not text in UTF-8: save it as UTF-8, with one URL to a line")
    if sample and _MARKUP.match(sample[0]):
        raise UserError(f"{name} is XML, HTML or JSON: give one URL to a line, or a sitemap's own URL as a seed")
    lines = itertools.chain(first, lines)
    table = _layout(sample, name)
    titles: set[str] = set()
    started = False
    for number, text in _cells(lines, *table) if table else _entries(lines):
        seed = "not UTF-8: save the file as UTF-8" if "\ufffd" in text else parse_seed(text)
        if isinstance(seed, Seed):
            started = True
            yield seed
        elif not started and number <= len(first) and not _MEANT_AS_URL.search(text):
            titles.add(text)
        elif text not in titles:  # files that were joined repeat their header
            yield BadSeed(number, text[:200], seed)
    if titles and not started:
        raise UserError(f"{name} holds no URL: give one URL or domain name to a line, or a CSV column of them")


def _is_seed(text: str) -> bool:
    return isinstance(parse_seed(text), Seed)


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _header_rank(cell: str) -> int:
    """Above 0 for a name that people give to a column of seeds."""
    cell = cell.strip()
    if len(cell) > 40 or _MEANT_AS_URL.search(cell):
        return 0
    return next((len(_HEADERS) - n for n, header in enumerate(_HEADERS) if header.fullmatch(cell)), 0)


def _layout(sample: list[str], name: str) -> tuple[str, int] | None:
    """(delimiter, column of the seeds) for a table. A URL may hold delimiters, so it takes evidence to be one."""
    layouts = []
    ambiguous = ""
    for delimiter in _DELIMITERS:
        rows = [_split(line, delimiter) for line in sample if delimiter in line]
        seeds = [{n: s for n, cell in enumerate(row[:100]) if isinstance(s := parse_seed(cell), Seed)} for row in rows]
        data = [row for row, found in zip(rows, seeds, strict=True) if found]
        undelimited = sum(delimiter not in line and _is_seed(line) for line in sample)
        for column in {column for found in seeds for column in found}:
            above = itertools.takewhile(lambda pair: column not in pair[1], zip(rows, seeds, strict=True))  # noqa: B023
            header = max((_header_rank(row[column]) for row, _ in above if column < len(row)), default=0)
            found = [row[column] for row in seeds if column in row]
            if len(data) <= undelimited and not header:
                continue
            if header or column or delimiter == "\t" or any(_ends_at_delimiter(row) for row in data):
                count = len(found) * 2 > len(data)
                layouts.append((count, header, sum(not s.bare for s in found), len(found), -column, delimiter))
            elif (
                len(data) > 1 and not undelimited and not any("?" in row[0] or "=" in row[1] for row in data if row[1:])
            ):
                ambiguous = delimiter if all(row[1:] for row in data) else ambiguous
    if layouts:
        *_, column, delimiter = max(layouts)
        return delimiter, -column
    if ambiguous and not _header_rank(sample[0]):
        raise UserError(
            f"{name}: '{ambiguous}' may be part of each URL or start a second column: "
            f"add the first line 'url' for whole lines, or 'url{ambiguous}note' for columns"
        )
    return None


def _ends_at_delimiter(row: list[str]) -> bool:
    """Whether a row that starts with a seed cannot well be one URL."""
    if len(row) < 2:
        return False
    path = row[0].split("//")[-1].partition("/")[2]
    return not (path or "?" in row[0]) or not row[-1] or any(" " in cell for cell in row[1:])


def _cells(lines: Iterable[str], delimiter: str, column: int) -> Iterator[tuple[int, str]]:
    """(line number, text) of the seeds' column."""
    numbered = enumerate(lines, 1)
    held: list[tuple[int, str]] = []
    while item := held.pop() if held else next(numbered, None):
        number, line = item
        if _COMMENT.match(line):
            continue
        row = _split(line, delimiter) if '"' in line else line.rstrip("\n").split(delimiter)
        if row and row[-1].endswith(
            "\n"
        ):  # in an open quote: a cell of several lines, or a slip that must cost one row
            ahead = [*reversed(held), *itertools.islice(numbered, max(0, 100 - len(held)))]
            reader = csv.reader(
                [line, *(text for _, text in ahead)], delimiter=delimiter, strict=True, skipinitialspace=True
            )
            try:
                row, used = next(reader), reader.line_num - 1
            except csv.Error:
                row, used = line.replace('"', "").split(delimiter), 0
            held = ahead[used:][::-1]
        if column < len(row) and (cell := row[column].strip()):
            yield number, cell
        elif filled := [cell.strip() for cell in row if cell.strip()]:
            yield number, filled[0] if len(row) == 1 else delimiter.join(row).strip()


def _entries(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """(line number, text) for a plain list, without comments, bullets and ranks."""
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if not text or (text[0] in '#"/s' and _COMMENT.match(text)):
            continue
        if " " in text or "\t" in text:
            text = _DECORATION.sub("", text)
            words = [word.rstrip(",;") for word in text.split()]
            if all(map(_is_seed, words[:100])) and ("://" in words[-1] or "/" not in words[0]):
                yield from ((number, word) for word in words)
                continue
        if text.strip(',;"\ufeff\x1a'):
            yield number, text
