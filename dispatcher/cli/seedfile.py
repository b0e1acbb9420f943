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
from typing import IO, NamedTuple, cast

from crawler.base.errors import UserError
from crawler.base.seeds import Seed, parse_seed

__all__ = ["BadSeed", "Seed", "parse_seed", "read_seeds"]

MAX_LINE_CHARS = 1 << 16
_SAMPLE_LINES = 200
_MAX_CELL_LINES = 100
_FILLER = ' \t\n,;"\ufeff\x1a'
_DELIMITERS = "\t,;|"
_NOT_LISTS = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a spreadsheet, a document or a zip file: unpack it, or save it as CSV",
    (b"%PDF", b"{\\rtf"): "is a formatted document: save it as plain text",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "is compressed, but not with gzip: unpack it first",
}
_MARKUP = re.compile(r"""\s*(?:<[?!]|<(?:html|urlset|sitemapindex|rss|feed|opml)\b|\[?\s*\{|\[\s*(?:"|$))""")
# A header's name for the column of seeds, the most telling first.
_HEADERS = ("seed", "url|uri|loc", "link|website|homepage|web", "domain|host|hostname|origin", "site|address|page")
# A row may start with # too: a spreadsheet's #N/A, a rank, or the header of the ranks.
_COMMENT = re.compile(r"""\s*(?:"?#(?!(?:N/A|[A-Z/0]+[!?]|\d*)"?[\t,;]|\d+ \S+$)|//(?:\s|$)|```|sep=.\s*$)""")
_SEPARATOR = re.compile(r"[\s,;]+")
_DECORATION = re.compile(r"^(?:[-*•]|#?\d+[.):]?)\s+|\s+#.*")
_MEANT_AS_URL = re.compile(r"://|^\W*(?:https?\b|www\.)|^\S*[^\W\d]\.[^\W\d]\S*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class BadSeed:
    line: int
    text: str
    reason: str


class _Table(NamedTuple):
    delimiter: str
    column: int  # of the seeds
    last: bool  # no column follows it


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
    stream = io.BufferedReader(cast(io.RawIOBase, file))
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=stream)))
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
            sample.append(line)
        if len(sample) == _SAMPLE_LINES or len(first) == 50 * _SAMPLE_LINES:
            break
    if sample and sample[0].count("\0") > 1:
        raise UserError(f"{name} is not text in UTF-8: save it as UTF-8, with one URL to a line")
    if sample and _MARKUP.match(sample[0]):
        raise UserError(f"{name} is XML, HTML or JSON: give one URL to a line, or a sitemap's own URL as a seed")
    lines = itertools.chain(first, lines)
    table = _layout(sample, name)
    titles: set[str] = set()
    started = reported = False
    for number, text in _cells(lines, table) if table else _entries(lines):
        seed = "not UTF-8: save the file as UTF-8" if "\ufffd" in text else parse_seed(text)
        if isinstance(seed, Seed):
            started = True
            yield seed
        elif not started and number <= len(first) and not _MEANT_AS_URL.search(text):
            titles.add(text)
        elif text not in titles:  # files that were joined repeat their header
            reported = True
            yield BadSeed(number, text[:200], seed)
    if not (started or reported):
        raise UserError(f"{name} holds no URL: give one URL or domain name to a line, or a CSV column of them")


def _is_seed(text: str) -> bool:
    return isinstance(parse_seed(text), Seed)


def _header_rank(cell: str) -> int:
    """Above 0 for a name that people give to a column of seeds. "URL" outranks "Logo URL"."""
    if len(cell) > 40 or _MEANT_AS_URL.search(cell):
        return 0
    words = re.findall(r"[a-z]+", cell.lower())
    for n, names in enumerate(_HEADERS):
        if any(re.fullmatch(f"(?:{names})s?", word) for word in words):
            return 2 * (len(_HEADERS) - n) + (len(words) == 1)
    return 0


def _layout(sample: list[str], name: str) -> _Table | None:
    """A URL may hold delimiters, so it takes evidence to call a list a table."""
    tables = []
    ambiguous = ""
    for delimiter in _DELIMITERS:
        whole = sum(delimiter not in line and _is_seed(line) for line in sample)
        rows = [row for _, row in _rows(sample, delimiter) if len(row) > 1]
        seeds = [{n: s for n, cell in enumerate(row[:100]) if isinstance(s := parse_seed(cell), Seed)} for row in rows]
        data = [row for row, found in zip(rows, seeds, strict=True) if found]
        all_seeds = all(len(found) == len(row[:100]) for row, found in zip(rows, seeds, strict=True))
        quoted = any(line.startswith('"') and delimiter in line.rpartition('"')[2] for line in sample)
        evident = quoted or delimiter == "\t" or any(map(_is_columns, data))
        for column in {column for found in seeds for column in found}:
            above = rows[: next(n for n, found in enumerate(seeds) if found)]
            header = max((_header_rank(row[column].strip()) for row in above if column < len(row)), default=0)
            held = [found[column] for found in seeds if column in found]
            if header or (evident and len(data) > whole and not all_seeds):
                merit = (2 * len(held) > len(data), header, sum(not seed.bare for seed in held), len(held), -column)
                tables.append((merit, _Table(delimiter, column, min(map(len, data)) == column + 1)))
        if len(data) > 1 and not (whole or all_seeds or any("?" in row[0] or "=" in row[1] for row in data)):
            ambiguous = delimiter
    if tables:
        return max(tables)[1]
    if ambiguous and not _header_rank(sample[0].strip()):
        raise UserError(
            f"{name}: '{ambiguous}' may be part of each URL or start a second column: "
            f"add the first line 'url' for whole lines, or 'url{ambiguous}note' for columns"
        )
    return None


def _is_columns(row: list[str]) -> bool:
    """Whether a row that holds a seed cannot well be one URL."""
    if not _is_seed(row[0]) or not row[-1].strip():
        return True
    after_host = row[0].split("://", 1)[-1].rstrip("/")
    return not re.search("[/?]", after_host) or any(" " in cell and "://" not in cell for cell in row[1:])


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """(line number, cells). A quote that is never closed costs no row, where a CSV reader would lose all the rest."""
    numbered = enumerate(lines, 1)
    held: list[tuple[int, str]] = []
    while item := held.pop() if held else next(numbered, None):
        number, line = item
        if _COMMENT.match(line):
            continue
        if '"' not in line:
            yield number, line.rstrip("\n").split(delimiter)
            continue
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        if row[-1].endswith("\n"):
            ahead = [*reversed(held), *itertools.islice(numbered, max(0, _MAX_CELL_LINES - len(held)))]
            reader = csv.reader([line, *(text for _, text in ahead)], delimiter=delimiter, strict=True)
            try:
                row, used = next(reader), reader.line_num - 1
            except csv.Error:
                row, used = line.replace('"', "").split(delimiter), 0
            held = ahead[used:][::-1]
        yield number, row


def _cells(lines: Iterable[str], table: _Table) -> Iterator[tuple[int, str]]:
    """(line number, text) for the column of seeds."""
    delimiter, column, last = table
    for number, row in _rows(lines, delimiter):
        if column < len(row) and (cell := row[column].strip()):
            if last and "?" in cell and delimiter != "\t" and len(row) > column + 1:  # a query that was not quoted
                cell = delimiter.join(row[column:]).strip().rstrip(delimiter)
            yield number, cell
        elif "".join(row).strip(_FILLER):
            text = delimiter.join(row).strip()
            yield number, text if len(row) == 1 else f"(no URL) {text}"


def _entries(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """(line number, text) for a plain list, without comments, bullets and ranks."""
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if not text.strip(_FILLER) or (text[0] in '#"/`s' and _COMMENT.match(text)):
            continue
        if " " in text or "," in text or ";" in text or "\t" in text:
            text = _DECORATION.sub("", text).rstrip(",;")
            words = [word.rstrip(",;") for word in text.split()] if "?" in text else _SEPARATOR.split(text)
            if words[1:] and ("://" in words[-1] or "/" not in words[0]) and all(map(_is_seed, words[:100])):
                yield from ((number, word) for word in words)
                continue
        yield number, text
