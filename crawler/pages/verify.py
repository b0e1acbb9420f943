"""Checking a store: every record against its digests, every index against its file, every revisit for its original."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from crawler.pages import index
from crawler.pages.reader import Damaged, Record
from crawler.pages.records import labelled
from crawler.pages.store import Store, Warc


@dataclass(slots=True)
class Verdict:
    captures: int = 0
    faults: int = 0
    reindexed: int = 0


def _check_digests(name: str, record: Record, fault: Callable[[str], None]) -> None:
    block, payload = hashlib.sha1(record.head), hashlib.sha1()
    for chunk in record.body:
        block.update(chunk)
        payload.update(chunk)
    for what, sha1 in (("block", block), ("payload", payload))[: 2 if record.kind == "response" else 1]:
        if record.fields.get(f"warc-{what}-digest") not in (None, labelled(sha1.digest())):
            fault(f"{name}: the record at byte {record.offset} ({record.url}) does not match its {what} digest")


def _records_lines(warc: Warc, fault: Callable[[str], None]) -> tuple[list[bytes], bool]:
    """The index that the records make, and whether all of them could be read."""
    lines = []
    synced = warc.synced_size() if warc.is_open else 0
    reader = warc.reader(0, warc.size())
    try:
        for entry in index.scan(reader, lambda record: _check_digests(warc.name, record, fault)):
            lines.append(entry.line())
    except Damaged as error:
        if not warc.is_open or reader.offset < synced:  # beyond that, a record may be on its way
            fault(str(error))
        return lines, False
    return sorted(lines), True


def verify(store: Store, reindex: bool, tell: Callable[[str], None]) -> Verdict:
    verdict = Verdict()

    def fault(message: str) -> None:
        verdict.faults += 1
        tell(message)

    for warc in store.warcs.values():
        lines, whole = _records_lines(warc, fault)
        verdict.captures += len(lines)
        shelf, path = warc.places[0]
        if warc.is_open or not whole or (stored := shelf.get(path + index.INDEX)) == b"".join(lines):
            continue
        if stored and stored.count(b"\n") > len(lines) and _ends_early(stored, warc):
            fault(f"{warc.name}: it is shorter than its index says")
        elif reindex:
            shelf.put(path + index.INDEX, b"".join(lines))
            verdict.reindexed += 1
        else:
            fault(f"{warc.name}: its index {'is missing' if stored is None else 'differs'}; --reindex makes it anew")
    try:
        for history in store.histories():
            for version in history:
                if version.content is None:
                    entry = version.entry
                    fault(f"{entry.filename}: the revisit of {entry.url} lacks its original of {entry.refers_to}")
    except Damaged:
        if not verdict.faults:
            raise
    return verdict


def _ends_early(stored: bytes, warc: Warc) -> bool:
    """Whether whole records are missing from the end, which only the index can show."""
    try:
        return max(index.parse(line).end for line in stored.splitlines()) > warc.size()
    except Damaged:
        return False
