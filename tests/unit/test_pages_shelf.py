"""Shelves and uploads, on a folder and on a real S3 server."""

import socket

import pytest
import trio

from crawler.base.settings import S3Settings
from crawler.pages import upload
from crawler.pages.shelf import ShelfError, open_shelf
from crawler.pages.store import Store
from tests.s3 import s3_server
from tests.unit.test_pages_commands import DOOMED, SPARED, html, mixed, pages, rows, visit  # noqa: F401
from tests.unit.test_pages_writer import capture, targets, with_writer


@pytest.fixture(scope="module")
def server():
    with s3_server() as running:
        yield running


@pytest.fixture
def bucket(server, monkeypatch, tmp_path):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    return open_shelf(f"s3://{server.bucket}/{tmp_path.name}/", S3Settings(server.endpoint))


@pytest.mark.parametrize("kind", ["folder", "bucket"])
def test_a_shelf_keeps_what_it_is_given(kind, request, tmp_path):
    shelf = request.getfixturevalue(kind) if kind == "bucket" else open_shelf(str(tmp_path / "a/b"), S3Settings())
    assert list(shelf.names()) == [] and shelf.get("east/1") is None and shelf.read("east/1", 0, 1) is None
    (tmp_path / "in").write_bytes(b"from a file")
    shelf.put("east/1", b"old")
    shelf.put("east/1", b"hello")
    shelf.put_file("east/deep/2", tmp_path / "in")
    shelf.put("eastern", b"")
    assert list(shelf.names()) == list(shelf.names("east")) == ["east/1", "east/deep/2", "eastern"]
    assert list(shelf.names("east/d")) == ["east/deep/2"]
    assert (shelf.get("east/1"), shelf.get("eastern")) == (b"hello", b"")
    assert [shelf.read("east/1", at, 3) for at in (0, 3, 5)] == [(b"hel", 5), (b"lo", 5), (b"", 5)]
    assert shelf.get("east/deep/2") == b"from a file"
    for _ in range(2):
        shelf.delete("east/1")
    assert shelf.get("east/1") is None
    with pytest.raises(ShelfError):
        shelf.put_file("x", tmp_path / "missing")


def test_each_failure_of_s3_is_a_shelf_error(bucket, server, monkeypatch):
    monkeypatch.setattr("crawler.pages.bucket.ATTEMPTS", 1)
    with pytest.raises(ShelfError, match="NoSuchBucket"):
        open_shelf("s3://no-such-bucket", S3Settings()).get("x")
    with socket.socket() as deaf, pytest.raises(ShelfError, match="Could not connect"):
        deaf.bind(("127.0.0.1", 0))
        list(open_shelf(bucket.location, S3Settings(f"http://127.0.0.1:{deaf.getsockname()[1]}")).names())
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(ShelfError, match="Signature"):
        bucket.put("x", b"")


def test_uploads_wait_out_an_outage_and_share_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(upload, "POLL_S", 0.01)
    spool, target, warnings = tmp_path / "spool", tmp_path / "shelf", []
    shelf = open_shelf(str(target), S3Settings())
    target.write_text("a file in the folder's way")

    async def until(condition):
        with trio.fail_after(30):
            while not condition():
                await trio.sleep(0.01)

    async def work(writer):
        async with trio.open_nursery() as tasks:
            tasks.start_soon(writer.run)
            for _ in range(2):
                tasks.start_soon(upload.upload, spool, shelf, warnings.append)
            for n in range(5):
                await writer.add(capture(f"http://a.test/{n}"))
            await until(lambda: warnings and len(list(spool.glob("*.gz"))) == 5)
            assert not await upload.flush(spool, shelf)
            target.unlink()
            await until(lambda: not list(spool.iterdir()))
            tasks.cancel_scope.cancel()

    with_writer(spool, work, warc_size=1)
    assert len(set(targets(target))) == 5 and len(list(shelf.names())) == 10
    assert "cannot upload" in warnings[0]
    assert trio.run(upload.flush, target, shelf) and len(targets(target)) == 5


def test_the_commands_work_on_a_bucket(bucket, visit, pages, tmp_path):  # noqa: F811
    mixed(visit)
    mixed(visit)
    listed_before = Store([open_shelf(str(visit.folder), S3Settings()), bucket])
    assert len(pages("export", visit.folder, "--cursor", tmp_path / "cursor").splitlines()) == 6
    assert trio.run(upload.flush, visit.folder, bucket) and not list(visit.folder.iterdir())
    assert len(listed_before.alike(SPARED[0])[SPARED[0]]) == 2
    assert pages("export", bucket.location, "--cursor", tmp_path / "cursor") == b""
    (tmp_path / "cluster.toml").write_text(f'state_dir = "."\npages = "{bucket.location}"')
    assert pages("get", DOOMED[0], "--config", tmp_path / "cluster.toml") == html("Secret")
    assert b"removed 6 captures" in pages("remove", bucket.location, "--domain", "bad.test")
    assert sorted(rows(pages("export", bucket.location), "url")) == sorted((url,) for url in SPARED)
    assert pages("verify", bucket.location) == b"6 captures in 2 files: no faults\n"
