"""WARC writing and recovery, read back with warcio and gzip."""

import base64
import errno
import gzip
import hashlib
import io
import itertools
import os
import random
import resource
import signal
import subprocess
import sys
import time

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from crawler.base.capture import Capture
from crawler.base.settings import CrawlSettings
from crawler.pages import index, records, recovery
from crawler.pages.reader import Reader
from crawler.pages.recovery import recover
from crawler.pages.writer import MAX_INLINE_BYTES, Earlier, WarcWriter

quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)
_ticks = itertools.count()


def capture(url, body=b"<p>hello", status=200, headers=None, *, began=None, spooled=False, truncated=""):
    headers = {"content-type": "text/html"} | (headers or {})
    head = f"HTTP/1.1 {status} X\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r\n"
    return Capture(
        url, began or time.time() + next(_ticks) * 2e-6, "192.0.2.1", b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n",
        head.encode("latin-1"), status, headers, io.BytesIO(body) if spooled else body, len(body),
        hashlib.sha1(body).digest(), 0.01, truncated,
    )  # fmt: skip


def read_back(folder, kinds=("response", "revisit")):
    """(WARC fields, payload) of each record, once gzip and warcio have found nothing wrong."""
    found = []
    for path in sorted(folder.rglob("*.warc.gz")):
        gzip.decompress(path.read_bytes())
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                payload = record.raw_stream.read()
                if record.rec_type in kinds:
                    found.append((dict(record.rec_headers.headers), payload))
    return found


def targets(folder):
    return [fields["WARC-Target-URI"] for fields, _ in read_back(folder)]


def indexed(folder):
    return [index.parse(line) for path in sorted(folder.glob("*.cdxj")) for line in path.read_bytes().splitlines()]


def with_writer(folder, work, **given):
    async def main():
        writer = WarcWriter(folder, CrawlSettings(**given), "pool")
        try:
            return await work(writer)
        finally:
            await writer.close()

    return trio.run(main)


def die(writer):
    """As a kill would: the lock goes, and nothing is finished."""
    writer._main.file.close()
    writer._main = None


def test_every_kind_of_body_comes_back_and_is_indexed(tmp_path):
    noise = random.Random(1).randbytes
    bodies = [b"", b"x", noise(70_000), noise(2**20), b"a" * (MAX_INLINE_BYTES + 1), noise(MAX_INLINE_BYTES + 7)]
    cases = itertools.product(bodies, (False, True), ("text/html", "image/jpeg"))
    wanted = {f"http://a.test/{n}": case for n, case in enumerate(cases)}

    async def work(writer):
        async with trio.open_nursery() as tasks:
            for url, (body, spooled, kind) in wanted.items():
                tasks.start_soon(writer.add, capture(url, body, 200, {"content-type": kind}, spooled=spooled))

    with_writer(tmp_path, work)
    assert {f["WARC-Target-URI"]: body for f, body in read_back(tmp_path)} == {u: c[0] for u, c in wanted.items()}
    assert len(read_back(tmp_path, ["request"])) == len(indexed(tmp_path)) == len(wanted)
    for entry in indexed(tmp_path):
        member = (tmp_path / entry.filename).read_bytes()[int(entry.offset) : entry.end]
        assert gzip.decompress(member).endswith(wanted[entry.url][0] + b"\r\n\r\n")
    assert {path.suffix for path in tmp_path.iterdir()} == {".gz", ".cdxj"}


@pytest.mark.parametrize(
    ("body", "status", "truncated", "date", "revisit"),
    [
        (b"same", 200, "", "D", True),
        (b"", 304, "", "D", True),
        (b"other", 200, "", "D", False),
        (b"same", 404, "", "D", False),
        (b"same", 200, "length", "D", False),
        (b"same", 200, "", "", False),
        (b"", 304, "", "", False),
    ],
)
def test_when_a_capture_is_a_revisit(tmp_path, body, status, truncated, date, revisit):
    earlier = Earlier(date, hashlib.sha1(b"same").digest(), 200, 7)
    again = capture("http://a.test/", body, status, truncated=truncated)
    stored = with_writer(tmp_path, lambda writer: writer.add(again, earlier))
    [(fields, payload)] = read_back(tmp_path)
    assert (stored.revisit, fields["WARC-Type"]) == (revisit, "revisit" if revisit else "response")
    assert (stored.date, fields.get("WARC-Truncated", "")) == (fields["WARC-Date"], truncated)
    assert (tmp_path / stored.file).exists()
    if revisit:
        assert (fields["WARC-Refers-To-Date"], payload) == ("D", b"")
        assert fields["WARC-Payload-Digest"] == records.labelled(earlier.digest)
        assert (fields["Content-Length"] == "0") == (status == 304)


def test_sync_covers_the_folder_and_files_just_rotated(tmp_path, monkeypatch):
    synced = {}

    def note(descriptor):
        synced[os.path.basename(os.readlink(f"/proc/self/fd/{descriptor}"))] = os.fstat(descriptor).st_size

    monkeypatch.setattr(os, "fdatasync", note)
    monkeypatch.setattr(os, "fsync", note)

    async def work(writer):
        names = {(await writer.add(capture(f"http://a.test/{n}"))).file + ".open" for n in range(5)}
        await writer.sync()
        assert len(names) == 3 and tmp_path.name in synced
        assert all(synced[name] == (tmp_path / name).stat().st_size for name in names)

    with_writer(tmp_path, work, warc_size=1400)
    assert len(targets(tmp_path)) == 5


def test_a_failed_sync_is_never_followed_by_a_good_one(tmp_path, monkeypatch):
    def fail_once(descriptor):
        monkeypatch.undo()
        raise OSError(errno.EIO, "I/O error")

    async def main():
        writer = WarcWriter(tmp_path, CrawlSettings(), "pool")
        await writer.add(capture("http://a.test/"))
        monkeypatch.setattr(os, "fdatasync", fail_once)
        for step in (writer.sync, writer.sync, writer.close):
            with pytest.raises(OSError, match="I/O error"):
                await step()

    trio.run(main)
    assert recover(tmp_path) == 1


def test_files_rotate_by_age_and_none_is_made_idly(tmp_path):
    async def work(writer):
        async with trio.open_nursery() as tasks:
            tasks.start_soon(writer.run)
            await trio.sleep(0.05)
            assert not list(tmp_path.iterdir())
            stored = await writer.add(capture("http://a.test/"))
            with trio.fail_after(20):
                while not (tmp_path / stored.file).exists():
                    await trio.sleep(0.01)
            tasks.cancel_scope.cancel()

    with_writer(tmp_path, work, warc_age=0.02)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_large_body_holds_up_nothing_and_can_be_cancelled(tmp_path):
    class Slow(io.BytesIO):
        """Stalls in the middle of the pass that writes, until the task is cancelled."""

        reads = 0

        def read(self, size):
            self.reads += 1
            if self.reads == 7:
                trio.from_thread.run_sync(midway.set)
                while True:
                    trio.from_thread.check_cancelled()
                    time.sleep(0.005)
            return super().read(size)

    midway, body = trio.Event(), os.urandom(4 * 2**20)
    large = capture("http://a.test/cancelled", body)
    large.body = Slow(body)

    async def work(writer):
        async with trio.open_nursery() as tasks:
            tasks.start_soon(writer.add, large)
            await midway.wait()
            await writer.add(capture("http://a.test/small"))
            await writer.sync()
            tasks.cancel_scope.cancel()
        await writer.add(capture("http://a.test/large", body))

    with_writer(tmp_path, work)
    assert sorted(targets(tmp_path)) == ["http://a.test/large", "http://a.test/small"]


def test_a_write_that_finds_no_room_leaves_no_trace(tmp_path):
    async def work(writer):
        await writer.add(capture("http://a.test/1"))
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, before[1]))
        try:
            with pytest.raises(OSError):
                await writer.add(capture("http://a.test/2", os.urandom(9000)))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        await writer.add(capture("http://a.test/3"))

    with_writer(tmp_path, work)
    assert targets(tmp_path) == [entry.url for entry in indexed(tmp_path)] == ["http://a.test/1", "http://a.test/3"]


def crashed(folder, count):
    async def work(writer):
        for n in range(count):
            await writer.add(capture(f"http://a.test/{n}"))
        await writer.sync()
        assert recover(folder) == 0, "a live writer's file was taken"
        die(writer)

    with_writer(folder, work)
    return next(folder.glob("*.open")), next(folder.glob("*.journal"))


@quick
@given(st.integers(0, 3600), st.integers(0, 1400), st.sampled_from([b"", bytes(5000), b"\x1f\x8bjunk"]), st.booleans())
def test_recovery_keeps_exactly_the_whole_captures(tmp_path_factory, cut, journal_cut, junk, hole):
    folder = tmp_path_factory.mktemp("crash")
    warc, journal = crashed(folder, 4)
    lines, original = journal.read_bytes(), warc.read_bytes()
    torn = original[:cut] + junk
    whole = [entry for entry in map(index.parse, lines.splitlines()) if torn[: entry.end] == original[: entry.end]]
    if junk:  # a journal never runs ahead of what was synced
        lines = b"".join(entry.line() for entry in whole)
    warc.write_bytes(torn)
    journal.write_bytes(lines[:journal_cut] + (bytes(100) + lines[journal_cut + 100 :] if hole else b""))
    assert recover(folder) == 1
    assert indexed(folder) == whole
    assert targets(folder) == [entry.url for entry in whole]
    assert len(list(folder.iterdir())) == (2 if whole else 0)


def test_recovery_reads_only_what_the_journal_lacks(tmp_path, monkeypatch):
    crashed(tmp_path, 3)
    monkeypatch.setattr(os, "pread", None)
    assert recover(tmp_path) == 1 and len(indexed(tmp_path)) == 3


@pytest.mark.parametrize("step", range(4))
def test_recovery_can_be_cut_off_at_any_step(tmp_path, monkeypatch, step):
    crashed(tmp_path, 3)
    calls = itertools.count()

    def fsync(descriptor):
        if next(calls) == step:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(recovery.os, "fsync", fsync)
        recover(tmp_path)
    recover(tmp_path)
    assert len(targets(tmp_path)) == len(indexed(tmp_path)) == 3 and len(list(tmp_path.iterdir())) == 2


WRITE_FOR_EVER = """
import itertools, pathlib, sys, trio
from tests.unit.test_pages_writer import *
async def main():
    writer = WarcWriter(pathlib.Path(sys.argv[1]), CrawlSettings(warc_size=50_000), "pool")
    async with trio.open_nursery() as tasks:
        tasks.start_soon(writer.run)
        for n in itertools.count():
            await writer.add(capture(f"http://a.test/{n}", os.urandom(5000)))
            if n % 3 == 0:
                await writer.sync()
                print(n, flush=True)
trio.run(main)
"""


def test_a_killed_writer_loses_nothing_that_was_synced(tmp_path):
    with subprocess.Popen([sys.executable, "-c", WRITE_FOR_EVER, tmp_path], stdout=subprocess.PIPE) as child:
        while int(child.stdout.readline()) < 60:
            recover(tmp_path)  # as another pool that starts would
        child.send_signal(signal.SIGKILL)
        synced = int([60, *child.stdout.read().split()][-1])
    recover(tmp_path)
    assert not list(tmp_path.glob("*.open"))
    assert set(targets(tmp_path)) >= {f"http://a.test/{n}" for n in range(synced + 1)}
    assert sorted(targets(tmp_path)) == sorted(entry.url for entry in indexed(tmp_path))


@quick
@given(st.lists(st.tuples(st.binary(max_size=40), st.integers(0, 3000)), min_size=1, max_size=5), st.integers(1, 999))
def test_the_reader_gives_back_what_was_encoded_however_it_is_fed(patterns, step):
    captures = [capture("http://a.test/", unit * times, headers={"x": "\xe9"}) for unit, times in patterns]
    data = b"".join(
        request + b"".join(rest) for request, rest in (records.encode(c, "D", "", "", None) for c in captures)
    )
    reader = Reader("file", lambda at, size: data[at : at + min(size, step)], 0, len(data))
    found = [(r.head, r.headers, r.read(2**30)) for r in reader if r.is_capture]
    assert found == [(c.response_head, c.headers, c.body) for c in captures]


@quick
@given(st.binary(min_size=20, max_size=20))
def test_digests_are_base32(digest):
    assert records.labelled(digest) == "sha1:" + base64.b32encode(digest).decode()


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.com/", "com,example)/"),
        ("http://a.example.com:8080/A/b/?z=1&a=2", "com,example,a:8080)/a/b?a=2&z=1"),
        ("http://example.com/caf%C3%A9%20x/%7Eme?", "com,example)/caf%c3%a9%20x/~me"),
        ("http://example.com//a//%2541?PHPSESSID=" + "0f" * 16 + "&x=1", "com,example)/a/a?x=1"),
        ("http://127.0.0.1:81/x", "1,0,0,127:81)/x"),
    ],
)
def test_index_keys_are_those_of_replay_tools(url, key):
    assert index.key(url) == key
