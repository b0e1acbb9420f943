"""Undoing Content-Encoding, as a stream. No layer unpacks to more than the limit, and damage only ends the stream."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import IO

from isal import isal_zlib

Chunks = Iterator[bytes]

GZIP_MAGIC = b"\x1f\x8b\x08"
MAX_LAYERS = 4
MAX_GZIP_MEMBERS = 4096
_CHUNK_BYTES, _WHOLE_BYTES = 1 << 16, 1 << 19
_SLACK_BYTES = 1 << 18  # packed bytes may outnumber plain ones, and zstd unpacks only whole blocks
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_CODINGS = frozenset({"gzip", "x-gzip", "deflate", "br", "zstd"})


def decoded(headers: Mapping[str, str], body: bytes | IO[bytes], limit: int) -> bytes:
    """The first `limit` bytes of the content."""
    return b"".join(content(headers, body, limit))


def content(headers: Mapping[str, str], body: bytes | IO[bytes], limit: int) -> Chunks:
    if isinstance(body, bytes) and len(body) <= min(limit, _WHOLE_BYTES) and not headers.get("content-encoding"):
        return iter((body,))
    chunks = _capped(_read(body), limit + _SLACK_BYTES)
    labels = headers.get("content-encoding", "").lower().replace(",", " ").split()
    for label in [label for label in reversed(labels) if label in _CODINGS][:MAX_LAYERS]:
        chunks = unpacked(label, chunks, limit + _SLACK_BYTES)
    return _capped(chunks, limit)


def unpacked(label: str, chunks: Chunks, limit: int) -> Chunks:
    """Undoes one coding. What the bytes say they are outranks the label, and plain content passes through."""
    head, chunks = peek(chunks, 1024)
    if head.startswith(GZIP_MAGIC):
        chunks = _gunzip(chunks)
    elif _ZSTD_MAGIC.match(head):
        chunks = _unzstd(chunks)
    elif len(head) > 1 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0 and _fits(_unzlib, head):
        chunks = _unzlib(chunks)
    elif label == "br" and _fits(_unbrotli, head):
        chunks = _unbrotli(chunks)
    elif label == "deflate" and _fits(_inflate, head):
        chunks = _inflate(chunks)
    yield from _capped(chunks, limit)


def peek(chunks: Chunks, size: int) -> tuple[bytes, Chunks]:
    """At least the first `size` bytes, if there are so many, and the whole stream again."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= size:
            break
    return head, itertools.chain((head,), chunks)


def _fits(unpack: Callable[[Chunks], Chunks], head: bytes) -> bool:
    """Raw deflate and brotli have no signature, and text can pass for the start of either."""
    text = head[:1024].removeprefix(b"\xef\xbb\xbf")
    if len(text) > 3 and not re.search(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]", text) and text[:16].isascii():
        return False
    return len(head) < 4 or any(unpack(iter((head,))))


def _read(body: bytes | IO[bytes]) -> Chunks:
    if isinstance(body, bytes):
        for start in range(0, len(body), _CHUNK_BYTES):
            yield body[start : start + _CHUNK_BYTES]
    else:
        body.seek(0)
        while chunk := body.read(_CHUNK_BYTES):
            yield chunk


def _capped(chunks: Chunks, limit: int) -> Chunks:
    for chunk in chunks:
        yield chunk[:limit]
        if (limit := limit - len(chunk)) <= 0:
            return


def _inflate(chunks: Chunks, rest: list[bytes] | None = None) -> Chunks:
    """Raw deflate. What was read past its end is added to `rest`."""
    inflater = isal_zlib.decompressobj(-15)
    for chunk in chunks:
        while True:
            try:
                piece = inflater.decompress(chunk, _CHUNK_BYTES)
            except isal_zlib.error:  # type: ignore[misc]  # its stub calls the class an instance
                return
            yield piece
            if inflater.eof:
                if rest is not None:
                    rest.append(inflater.unused_data)
                return
            if not (chunk := inflater.unconsumed_tail) and len(piece) < _CHUNK_BYTES:
                break


def _unzlib(chunks: Chunks) -> Chunks:
    return _inflate(itertools.chain((next(chunks)[2:],), chunks))


def _gunzip(chunks: Chunks) -> Chunks:
    """Skips the framing itself, because a library that finds a wrong checksum withholds the content."""
    rest = [b""]
    trailer = 0
    for _ in range(MAX_GZIP_MEMBERS):
        head = peek(itertools.chain((rest.pop(),), chunks), 4096)[0][trailer:]
        if not head.startswith(GZIP_MAGIC) or len(head) < 10:
            return
        flags, start, trailer = head[3], 10, 8
        if flags & 4:  # an extra field
            start += 2 + int.from_bytes(head[10:12], "little")
        for flag in (8, 16):  # a name, a comment
            if flags & flag:
                start = head.find(0, start) + 1 or len(head)
        yield from _inflate(itertools.chain((head[start + (flags & 2) :],), chunks), rest)
        if not rest:
            return


def _unbrotli(chunks: Chunks) -> Chunks:
    import brotli

    def pieces(chunks: Chunks) -> Chunks:
        decoder = brotli.Decompressor()
        for chunk in chunks:
            while piece := decoder.process(chunk, output_buffer_limit=_CHUNK_BYTES):
                yield piece
                chunk = b""
            if decoder.is_finished():
                return

    seen: list[bytes] = []
    given = 0
    try:
        for piece in pieces(seen.append(chunk) or chunk for chunk in chunks):  # type: ignore[func-returns-value]
            given += len(piece)
            yield piece
    except brotli.error:
        # A call that meets damage, or bytes after the end, withholds its output. So go up to it a byte at a time.
        with contextlib.suppress(brotli.error):
            for piece in pieces(itertools.chain(seen[:-1], (bytes([byte]) for byte in seen[-1]))):
                yield piece[max(given, 0) :]
                given -= len(piece)


class _Source:
    def __init__(self, chunks: Chunks) -> None:
        self._chunks = filter(None, chunks)
        self.ended = False

    def read(self, _size: int) -> bytes:
        chunk = next(self._chunks, b"")
        self.ended = not chunk
        return chunk


def _unzstd(chunks: Chunks) -> Chunks:
    import zstandard

    source = _Source(chunks)
    reader = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)  # type: ignore[arg-type]
    with contextlib.suppress(zstandard.ZstdError):
        while (piece := reader.read1(1 << 17)) or not source.ended:
            yield piece
