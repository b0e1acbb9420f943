"""The fingerprint of an earlier capture, worked out from the archive."""

from pathlib import Path

from crawler.base.errors import UserError
from crawler.pages import index
from crawler.pages.shelf import Folder
from crawler.pages.store import Warc
from crawler.parse.reading import MAX_HTML_BYTES, interpret


def fingerprint_of(folder: Path, file: str, url: str, date: str) -> int:
    """0 if the record is no longer there."""
    stem = file.removesuffix(index.WARC)
    warc = Warc(stem, places=[(Folder(str(folder)), stem)])
    try:
        for entry in map(index.parse, warc.lines(f"{index.key(url)} ".encode())):
            if (entry.url, entry.date) == (url, date):
                record = warc.reader(int(entry.offset), entry.end).record()
                return interpret(url, record.status, record.headers, record.read(MAX_HTML_BYTES)).fingerprint
    except UserError:
        pass
    return 0
