"""A store as one WACZ 1.1.1 file: its WARC files as they are, one compressed index, and a list of pages."""

import gzip
import hashlib
import itertools
import json
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from crawler.base.settings import VERSION
from crawler.pages import export, index, render
from crawler.pages.records import CHUNK_BYTES
from crawler.pages.store import Store, Warc

_BLOCK_LINES = 1024
_PAGES_HEADER = b'{"format": "json-pages-1.0", "id": "pages", "title": "All pages"}\n'


def _sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def _index_blocks(store: Store, summary: list[bytes], ends: dict[str, int]) -> Iterator[bytes]:
    """Notes a line for each block in `summary`, and in `ends` how much of each file the index covers."""
    lines, offset = store.lines(), 0
    while block := list(itertools.islice(lines, _BLOCK_LINES)):
        for entry in map(index.parse, block):
            ends[entry.stem] = max(entry.end, ends.get(entry.stem, 0))
        packed = gzip.compress(b"".join(block), 6, mtime=0)
        about = json.dumps({"offset": offset, "length": len(packed), "digest": _sha256(packed)})
        summary.append(block[0].partition(b" {")[0] + f" {about}\n".encode())
        offset += len(packed)
        yield packed


def _copy(warc: Warc, end: int) -> Iterator[bytes]:
    step = 8 * CHUNK_BYTES
    return (warc.read(offset, min(step, end - offset)) for offset in range(0, end, step))


def _page_list(store: Store, ends: dict[str, int], fault: Callable[[str], None]) -> Iterator[bytes]:
    yield _PAGES_HEADER
    versions = (
        version
        for version in export.standing(store)
        if version.entry.end <= ends.get(version.entry.stem, 0)
        and (not version.content or "html" in version.content.mime)
    )
    for batch in render.render(render.title_line, export.pages(store, versions, fault)):
        yield from batch.lines


def write(store: Store, out: IO[bytes], fault: Callable[[str], None]) -> None:
    resources: list[dict[str, object]] = []
    now = time.gmtime()
    with zipfile.ZipFile(out, "w") as package:

        def add(path: str, chunks: Iterable[bytes]) -> None:
            sha256, size, member = hashlib.sha256(), 0, zipfile.ZipInfo(path, now[:6])
            member.external_attr = 0o644 << 16
            with package.open(member, "w", force_zip64=True) as file:
                for chunk in chunks:
                    sha256.update(chunk)
                    size += file.write(chunk)
            name = path.rpartition("/")[2].lower()
            resources.append({"name": name, "path": path, "hash": f"sha256:{sha256.hexdigest()}", "bytes": size})

        summary = [b'!meta 0 {"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"}\n']
        ends: dict[str, int] = {}
        add("indexes/index.cdx.gz", _index_blocks(store, summary, ends))
        add("indexes/index.idx", summary)
        for stem, end in sorted(ends.items()):
            add(f"archive/{stem}{index.WARC}", _copy(store.warcs[stem], end))
        add("pages/pages.jsonl", _page_list(store, ends, fault))
        about = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", now),
            "software": f"orbweave {VERSION}",
            "resources": resources,
        }
        manifest = json.dumps(about, indent=2).encode()
        add("datapackage.json", [manifest])
        add("datapackage-digest.json", [json.dumps({"path": "datapackage.json", "hash": _sha256(manifest)}).encode()])
