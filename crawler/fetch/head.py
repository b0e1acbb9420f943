"""A response's head, read as leniently as a browser reads it, and written out so that WARC readers agree on it."""

import re
from dataclasses import dataclass

from crawler.base.capture import Fault
from crawler.fetch.failures import DISCONNECTED, FetchError
from crawler.fetch.line import Line

MAX_HEAD_BYTES = 2**18  # interim responses included
RENAMED = "X-Orbweave-"
_JUNK_BYTES = 8  # what may come before the status line, such as a byte order mark or the last body's line end

_START = re.compile(rb"(?is).{0,%d}?(?=HTTP)" % _JUNK_BYTES)
_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(r"(?ai)HTTP(?:/(\d)(?:\.(\d))?)?[ \t]+([1-9]\d\d)(?!\d)(.*)")
_LENGTH = re.compile(r"\+?0*([0-9]{1,18})(?:[ \t]*[,\n][ \t]*\1)*")
_FOLD = re.compile(r"\n[ \t]+")


@dataclass(slots=True)
class Head:
    status: int
    fields: dict[str, str]  # as in Capture.headers
    archived: str  # Latin-1
    chunked: bool
    length: int | None  # None when chunked, or when the body ends with the connection
    keep_alive: bool


async def read_head(line: Line) -> tuple[Head, bytes]:
    """The final head of a response, and what was read beyond it."""
    data: bytes | bytearray = await line.receive()
    begin = searched = 0
    while True:
        start = _START.match(data, begin)
        if not start and len(data) - begin >= _JUNK_BYTES + 4:
            raise FetchError(Fault.UNUSABLE, "not HTTP")
        if start and (end := _END.search(data, max(start.end(), searched), MAX_HEAD_BYTES)):
            head = parse_head(data[start.end() : end.end()].decode("latin-1"))
            if head.status >= 200:
                return head, bytes(data[end.end() :])
            begin = end.end()
            continue
        if len(data) >= MAX_HEAD_BYTES:
            raise FetchError(Fault.UNUSABLE, "head too large", f"over {MAX_HEAD_BYTES} bytes")
        if not data or not (more := await line.receive()):
            raise FetchError(Fault.BROKEN, DISCONNECTED, "closed before the end of a head")
        searched = len(data) - 2
        if isinstance(data, bytes):
            data = bytearray(data)  # so that a head that drips in is not copied each time
        data += more


def parse_head(text: str) -> Head:
    """Any line end will do, and a line without a colon is archived but means nothing."""
    lines = [line for line in text.replace("\r", "\n").split("\n") if line and (":" in line or not _is_blank(line))]
    if not (found := _STATUS.match(lines[0])):
        raise FetchError(Fault.UNUSABLE, "not HTTP")
    status, modern = int(found[3]), (found[1] or "1", found[2] or "0") >= ("1", "1")
    lines[0] = f"HTTP/1.{modern:d} {status}{found[4]}"
    fields = _fields(_FOLD.sub(" ", "\n".join(lines)).split("\n") if "\n " in text or "\n\t" in text else lines)
    chunked, length = False, None
    if "transfer-encoding" in fields:
        chunked = "chunked" in fields["transfer-encoding"].lower()
        untrue = ("transfer-encoding", "content-length") if chunked else ("transfer-encoding",)
        lines = [RENAMED + line if field_name(line) in untrue else line for line in lines]
    if status in (204, 304):
        chunked, length = False, 0
    elif not chunked and (given := _LENGTH.fullmatch(fields.get("content-length", ""))):
        length = int(given[1])
    connection = fields.get("connection", "").lower()
    keep_alive = "close" not in connection and (modern or "keep-alive" in connection)
    return Head(status, fields, "\r\n".join(lines) + "\r\n\r\n", chunked, length, keep_alive)


def _is_blank(line: str) -> bool:
    """Whether a WARC reader might take this for the end of the head, in Latin-1 or in UTF-8."""
    return not line.strip() or not line.encode("latin-1").decode(errors="replace").strip()


def field_name(line: str) -> str:
    return line.partition(":")[0].rstrip().lower()


def _fields(lines: list[str]) -> dict[str, str]:
    fields: dict[str, str] = {}
    repeated: dict[str, list[str]] = {}
    for line in lines[1:]:
        name, colon, value = line.partition(":")
        if colon:
            name, value = name.rstrip().lower(), value.strip(" \t")
            if name in fields:
                repeated.setdefault(name, [fields[name]]).append(value)
            else:
                fields[name] = value
    for name, values in repeated.items():
        fields[name] = "\n".join(values)
    return fields
