"""CDXJ index lines, and the names of the files that make up one WARC file's family.

A finished file has a sorted index. An open one has a journal: the same lines in the order written, each added only
after its record is on disk.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote_from_bytes, unquote_to_bytes

import msgspec

from crawler.base.capture import media_type
from crawler.pages.reader import Damaged, Reader, Record

WARC, OPEN, INDEX, JOURNAL = ".warc.gz", ".warc.gz.open", ".cdxj", ".journal"
FINISH = ".finish"  # asks a live writer to finish the file
REVISIT = "warc/revisit"
_WWW = re.compile(r"^www\d*\.")
_NESTED_ESCAPE = re.compile(r"%(?:25)+")
_SESSION = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)
_UNESCAPED = "!\"$&'()*+,-./:;<=>?@[\\]^_`{|}~"


class Entry(msgspec.Struct, gc=False, omit_defaults=True):
    """One capture. Numbers are text, as replay tools expect. pywb has its own meaning for a field named `original`."""

    url: str
    mime: str
    status: str
    digest: str
    length: str
    offset: str
    filename: str
    date: str  # the WARC-Date, finer than the line's timestamp
    start: str  # the offset of the request record, which lies just before
    refers_to: str = ""  # of a revisit: the date of the response that it stands for
    purpose: str = ""

    @property
    def end(self) -> int:
        return int(self.offset) + int(self.length)

    @property
    def stem(self) -> str:
        return self.filename.removesuffix(WARC)

    def line(self) -> bytes:
        d = self.date
        return f"{key(self.url)} {d[:4]}{d[5:7]}{d[8:10]}{d[11:13]}{d[14:16]}{d[17:19]} ".encode() + _json(self) + b"\n"


_json = msgspec.json.Encoder().encode
_entry = msgspec.json.Decoder(Entry).decode


def parse(line: bytes) -> Entry:
    try:
        return _entry(line[line.index(b" {") :])
    except ValueError:
        raise Damaged("an index is damaged; `orbweave pages verify --reindex` makes it anew") from None


@functools.lru_cache(4096)
def host_key(authority: str) -> str:
    host, port = re.split(r"(?=:\d+$)|$", _WWW.sub("", authority), maxsplit=1)
    return ",".join(reversed(host.strip("[].").split("."))) + port


def key(url: str) -> str:
    """The SURT form by which replay tools look a URL up. Several URLs may share one."""
    authority, _, target = url.partition("://")[2].partition("/")
    path, _, query = target.partition("?")
    path = "/".join(filter(None, _plain(path).split("/")))
    if query := query and _SESSION.sub("", _plain(query), 1):
        query = "?" + "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return f"{host_key(authority)})/{path}{query}"


def _plain(text: str) -> str:
    """In lower case, with only the escapes that cannot be done without."""
    if "%" in text or " " in text:
        text = quote_from_bytes(unquote_to_bytes(_NESTED_ESCAPE.sub("%", text)), _UNESCAPED)
    return text.lower()


def sound_lines(journal: Iterable[bytes], size: int) -> tuple[list[bytes], int]:
    """The journal's lines up to the first that a crash spoiled, and the offset up to which they cover the file."""
    lines: list[bytes] = []
    end = 0
    for line in journal:
        try:
            entry = parse(line)
        except Damaged:
            break
        if b"\0" in line or not line.endswith(b"\n") or entry.end > size or (lines and int(entry.start) != end):
            break
        lines.append(line)
        end = entry.end
    return lines, end


def scan(reader: Reader, check: Callable[[Record], None] | None = None) -> Iterator[Entry]:
    """Entries made from the records themselves. Raises Damaged after the last whole one."""
    start = reader.offset
    for record in reader:
        if check:
            check(record)
        record.read(0)
        if record.is_capture:
            mime = REVISIT if record.kind == "revisit" else media_type(record.headers)
            yield Entry(
                record.url, mime, str(record.status), record.fields.get("warc-payload-digest", ""),
                str(reader.offset - record.offset), str(record.offset), reader.name, record.date, str(start),
                record.fields.get("warc-refers-to-date", ""), record.purpose,
            )  # fmt: skip
        if record.kind != "request":
            start = reader.offset
