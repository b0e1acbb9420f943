"""`orbweave pages`, on stores that the real writer made."""

import gzip
import hashlib
import json
import os
import subprocess
import sys
import time
import zipfile
from types import SimpleNamespace

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from crawler.pages import cursor, removal
from crawler.pages.reader import Reader
from crawler.pages.recovery import recover
from crawler.pages.shelf import Folder
from crawler.pages.store import Store
from crawler.pages.writer import Earlier
from crawler.parse.reading import interpret
from dispatcher.cli.main import main
from tests.unit.test_pages_writer import capture, die, quick, read_back, targets, with_writer

DAY = 86400
JAN_1 = 1798761600  # 2027


def html(title, more=""):
    return f"<title>{title}</title><p>All about {title}. <a href='/next'>Next</a>{more}".encode()


class Visits:
    """Remembers each URL as a dispatcher does. Each call writes one file."""

    def __init__(self, folder):
        self.folder, self.known, self.day = folder, {}, 0

    def __call__(self, *captures, crash=False):
        async def work(writer):
            for number, each in enumerate(captures):
                each.began = JAN_1 + self.day * DAY + 3600 + number / 1000
                stored = await writer.add(each, earlier := self.known.get(each.url))
                if stored.revisit or each.status >= 500:
                    status = 200 if each.status == 304 else each.status
                    self.known[each.url] = Earlier(earlier.date, earlier.digest, status, earlier.fingerprint)
                else:
                    mark = interpret(each.url, each.status, each.headers, each.body).fingerprint
                    mark = mark or int.from_bytes(each.digest[:8], "big")
                    self.known[each.url] = Earlier(stored.date, each.digest, each.status, mark)
            await writer.sync()
            if crash:
                die(writer)

        with_writer(self.folder, work)
        self.day += 1


@pytest.fixture
def visit(tmp_path, monkeypatch):
    visits = Visits(tmp_path / "pages")
    clock = SimpleNamespace(**vars(time) | {"time": lambda: JAN_1 + visits.day * DAY})
    monkeypatch.setattr("crawler.pages.writer.time", clock)  # files are named by when they are made
    return visits


@pytest.fixture
def pages(capfdbinary, monkeypatch):
    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["orbweave", "pages", *map(str, words)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        try:
            ended = main()
        except SystemExit as exit:
            ended = exit.code
        out, err = capfdbinary.readouterr()
        run.err = err.decode()
        assert ended == status, (out, err)
        return out

    return run


def rows(output, *keys):
    return [tuple(json.loads(line)[key] for key in keys) for line in output.splitlines()]


@pytest.fixture
def site(visit):
    """Three days of a site; the last day's file is still open."""
    text = {"content-type": "text/plain"}
    visit(
        capture("http://a.test/robots.txt", b"User-agent: *", 200, text),
        capture(
            "http://a.test/map.xml",
            b"<urlset><url><loc>http://a.test/x</loc></url></urlset>",
            200,
            {"content-type": "text/xml"},
        ),
        capture("http://a.test/logo.png", b"PNG", 200, {"content-type": "image/png"}),
        capture("http://a.test/still", gzip.compress(html("Still")), 200, {"content-encoding": "gzip"}),
        capture("http://a.test/news", html("Monday")),
        capture("http://a.test/token", html("Form", "<input type=hidden value=a81f>")),
        capture("http://a.test/doomed", html("Doomed")),
        capture("http://a.test/never", b"no", 404),
        capture("http://a.test/note", b"one", 200, text),
    )
    visit(
        capture("http://a.test/still", b"", 304),
        capture("http://a.test/news", html("Tuesday")),
        capture("http://a.test/token", html("Form", "<input type=hidden value=77c2>")),
        capture("http://a.test/doomed", b"no", 410),
        capture("http://a.test/note", b"two", 200, text),
    )
    visit(capture("http://a.test/news", b"oops", 500), capture("http://a.test/note", b"two", 200, text), crash=True)
    return visit.folder.parent


def test_get_gives_the_version_of_a_time(site, pages):
    assert pages("get", "http://a.test/still#part", site) == html("Still")
    assert gzip.decompress(pages("get", "a.test/still", "--raw", "--out", site)) == html("Still")
    assert pages("get", site, "http://a.test/news") == html("Tuesday")
    assert pages("get", "http://a.test/note", site) == b"two"
    for at in ("2027-01-01", "2027-01-01T01:00:00Z", "20270102005959", "2027-01-02T01:30+01:00"):
        assert pages("get", "http://a.test/news", "--at", at, site) == html("Monday")
    assert pages("get", "http://a.test/doomed", site, "--headers").startswith(b"HTTP/1.1 410")
    assert "answered 410" in pages.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("get http://a.test/news --at 2026-12-31 SITE", "first fetched at 2027-01-01T01:00:00Z"),
        ("get https://www.a.test/news/ SITE", "not in the page store; http://a.test/news is"),
        ("get http://a.test/news --at soon SITE", "not a time"),
        ("get ftp://a.test/ SITE", "not http"),
        ("list", "name a crawl's folder"),
        ("list SITE/nowhere", "no such folder"),
        ("list SITE --jsn", "the nearest is --json"),
        ("list gs://bucket", "expected a folder or s3://"),
        ("remove SITE --domain co.uk", "public suffix"),
        ("remove SITE --domain a.test/one-page", "without port or path"),
        ("export SITE --out all.wacz", "--output"),
        ("export SITE --format wacz --follow", "whole store"),
    ],
)
def test_a_mistake_gets_one_line(site, pages, words, cause):
    status = 2 if cause in ("not a time", "the nearest is --json", "without port or path") else 1
    pages(*words.replace("SITE", str(site)).split(), status=status)
    assert cause in pages.err and pages.err.count("\n") == 1


def test_list_shows_every_capture_and_no_control_character(site, visit, pages):
    visit(capture("http://b.test/", headers={"content-type": "x/\x1b[2J"}))
    assert len(pages("list", site, site / "pages").splitlines()) == 17
    assert b"x/\\x1b" in pages("list", site, "--domain", "B.test")
    listed = rows(pages("list", site, "--json"), "url", "status", "revisit_of")
    assert ("http://a.test/still", 304, "2027-01-01T01:00:00.003000Z") in listed


def test_export_gives_each_standing_page_once(site, pages):
    out = pages("export", site)
    assert rows(out, "url", "title", "status") == [
        ("http://a.test/news", "Tuesday", 200),
        ("http://a.test/note", "", 200),
        ("http://a.test/still", "Still", 200),
        ("http://a.test/token", "Form", 200),
    ]
    still = json.loads(out.splitlines()[2])
    assert still["time"].startswith("2027-01-02") and "All about Still" in still["text"]
    assert still["links"] == ["http://a.test/next"]
    assert ("Doomed",) in rows(pages("export", site, "--at", "2027-01-01"), "title")
    assert len(pages("export", site, "--all").splitlines()) == 14


def test_where_a_robots_txt_redirects_is_no_page(tmp_path, pages):
    with_writer(tmp_path, lambda writer: writer.add(capture("http://a.test/login"), purpose="robots"))
    assert pages("export", tmp_path) == pages("export", tmp_path, "--cursor", tmp_path / "cursor") == b""
    assert pages("verify", tmp_path) == b"1 capture in 1 file: no faults\n"


def test_a_long_export_keeps_its_order_across_processes(visit, pages):
    visit(*(capture(f"http://a.test/{n:03}", html(n)) for n in range(600)))
    assert rows(pages("export", visit.folder), "title") == [(str(n),) for n in range(600)]


def test_lookup_finds_every_url_in_a_large_index(visit):
    wanted = [f"http://a.test/{'x' * (n * 37 % 4000)}{n}" for n in range(300)]
    visit(*map(capture, wanted))
    store = Store([Folder(str(visit.folder))])
    assert [list(store.alike(url)) for url in wanted] == [[url] for url in wanted]
    assert not store.alike("http://a.test/") and not store.alike("http://z.test/")


def test_a_cursor_gives_what_is_new_changed_and_gone(site, visit, pages):
    def news():
        out = pages("export", site, "--cursor", site / "cursor")
        return [f"{change} {url.rpartition('/')[2]}" for change, url in rows(out, "change", "url")]

    assert news() == [
        *("new still", "new news", "new token", "new doomed", "new note"),
        *("changed news", "gone doomed", "changed note"),
    ]
    assert news() == []
    recover(visit.folder)
    visit(capture("http://a.test/doomed", html("Back")), capture("http://a.test/news", b"", 304))
    assert news() == ["new doomed", "new news"]


def test_a_wrong_cursor_file_is_left_alone(site, pages):
    (site / "notes").write_text("mine")
    pages("export", site, "--cursor", site / "notes", status=1)
    assert "not a cursor file" in pages.err and (site / "notes").read_text() == "mine"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_follower_misses_nothing_across_kills_of_both_sides(tmp_path):
    output = tmp_path / "news.jsonl"
    command = [sys.executable, "-m", "dispatcher", "pages", "export", tmp_path, "--follow", "-o", output]
    for n in range(2):
        with subprocess.Popen([*command, "--cursor", tmp_path / "cursor"]) as follower:

            async def work(writer, n=n):
                await writer.add(capture(f"http://a.test/seen{n}"))
                await writer.sync()
                wait_for(lambda: output.exists() and f"seen{n}".encode() in output.read_bytes())
                await writer.add(capture(f"http://a.test/unsynced{n}"))
                die(writer)

            try:
                with_writer(tmp_path, work)
            finally:
                follower.kill()
        recover(tmp_path)
        if n == 0:
            output.write_bytes(output.read_bytes() + b'{"url":"http://a.te')
    assert {url[14:] for (url,) in rows(output.read_bytes(), "url")} == {"seen0", "unsynced0", "seen1"}


def test_a_cursor_waits_for_the_reader_of_its_pipe(tmp_path, monkeypatch):
    monkeypatch.setattr(cursor, "PIPE_GRACE_S", 0)
    reading, writing = os.pipe()
    with open(writing, "wb") as out:
        place = cursor.Cursor(tmp_path / "cursor", out)
        place.write([b"line\n"])
        place.offsets["file"] = 9
        place.tick()
        assert b"file" not in (tmp_path / "cursor").read_bytes()
        os.read(reading, 99)
        place.tick()
        assert b"file" in (tmp_path / "cursor").read_bytes()
        os.close(reading)
        with pytest.raises(BrokenPipeError):
            place.tick()


def test_verify_names_each_kind_of_fault(site, pages):
    assert pages("verify", site) == b"16 captures in 3 files (1 open): no faults\n"
    first = max(site.rglob("*.cdxj"), key=lambda path: path.stat().st_size)
    warc, good = first.with_suffix(".warc.gz"), first.read_bytes()
    first.write_bytes(good[:-99])
    assert b"its index differs" in pages("verify", site, status=1)
    assert b"1 indexed anew" in pages("verify", site, "--reindex") and first.read_bytes() == good
    data = warc.read_bytes()
    warc.write_bytes(data[: max(int(json.loads(line.split(b" ", 2)[2])["start"]) for line in good.splitlines())])
    assert b"shorter than its index says" in pages("verify", site, "--reindex", status=1)
    warc.write_bytes(data[:-60] + bytes([data[-60] ^ 1]) + data[-59:])
    assert f"{warc.name}: the record at byte".encode() in pages("verify", site, status=1)
    warc.unlink()
    assert b"http://a.test/still lacks its original" in pages("verify", site, status=1)


def test_verify_checks_digests(visit, pages):
    wrong = capture("http://a.test/")
    wrong.digest = bytes(20)
    visit(wrong)
    assert b"does not match its payload digest" in pages("verify", visit.folder, status=1)


@pytest.mark.parametrize("flags", [(), ("--cursor", "cursor")])
def test_a_damaged_record_costs_an_export_only_itself(visit, pages, flags, monkeypatch):
    visit(*(capture(f"http://a.test/{n}", html(n)) for n in range(3)))
    monkeypatch.chdir(visit.folder)
    name, offset = rows(pages("list", ".", "--json"), "file", "offset")[1]
    with open(name, "r+b") as file:
        file.seek(offset + 50)
        file.write(bytes(20))
    assert rows(pages("export", ".", *flags, status=1), "title") == [("0",), ("2",)]
    assert f"the record at byte {offset}" in pages.err


def test_wacz_holds_what_its_manifest_and_index_say(site, pages):
    pages("export", site, "-o", site / "site.wacz")
    with zipfile.ZipFile(site / "site.wacz") as package:
        for resource in json.loads(package.read("datapackage.json"))["resources"]:
            assert resource["hash"] == "sha256:" + hashlib.sha256(package.read(resource["path"])).hexdigest()
        lines = gzip.decompress(package.read("indexes/index.cdx.gz")).splitlines()
        assert len(lines) == 16 and lines == sorted(lines)
        for about in (json.loads(line.split(b" ", 2)[2]) for line in lines):
            member = package.read("archive/" + about["filename"])[int(about["offset"]) :][: int(about["length"])]
            assert f"WARC-Target-URI: {about['url']}\r\n".encode() in gzip.decompress(member)
        assert rows(package.read("pages/pages.jsonl"), "title")[1:] == [("Tuesday",), ("Still",), ("Form",)]


DOOMED = ["http://bad.test/", "https://www.bad.test:8443/x", "http://a.b.bad.test./"]
SPARED = ["http://notbad.test/", "http://bad.test.org/", "http://badly.test/?bad.test"]


def mixed(visit, **how):
    visit(
        *(
            capture(url, html("Secret" if url in DOOMED else "Fine"))
            for pair in zip(DOOMED, SPARED, strict=True)
            for url in pair
        ),
        **how,
    )


def holds_secret(folder):
    contents = (gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in folder.iterdir())
    return any(word in data for data in contents for word in (b"Secret", *(url.encode() for url in DOOMED)))


def test_remove_takes_a_domain_and_nothing_else(visit, pages):
    mixed(visit)
    mixed(visit, crash=True)
    visit(capture(DOOMED[0], html("Secret too")))
    assert b"would remove 7 captures" in pages("remove", visit.folder, "--domain", "bad.test", "--dry-run")
    out = pages("remove", visit.folder, "--domain", "https://BAD.test/")
    assert out.startswith(b"removed 7 captures of bad.test and its subdomains from 3 files")
    assert sorted(targets(visit.folder)) == sorted(SPARED * 2) and not holds_secret(visit.folder)
    assert len(read_back(visit.folder, ["request"])) == 6
    assert pages("verify", visit.folder) == b"6 captures in 2 files: no faults\n"


def test_remove_finishes_after_a_crash_between_file_and_index(visit, pages, monkeypatch):
    mixed(visit)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(Folder, "put", None)
        removal.remove([Folder(str(visit.folder))], "bad.test")
    assert pages("get", SPARED[1], visit.folder) == html("Fine")
    pages("remove", visit.folder, "--domain", "bad.test")
    assert targets(visit.folder) == SPARED and not holds_secret(visit.folder)


def test_remove_gets_a_live_writer_to_finish_and_keeps_cursors_right(tmp_path, pages, monkeypatch):
    folder, results = tmp_path / "pages", []
    monkeypatch.setattr("crawler.pages.writer._TICK_S", 0.02)

    async def work(writer):
        for url in (*DOOMED, SPARED[0]):
            await writer.add(capture(url, html("Secret" if url in DOOMED else "Fine")))
        await writer.sync()
        pages("export", folder, "--cursor", tmp_path / "cursor")
        for url in (SPARED[1], DOOMED[0], SPARED[2]):
            await writer.add(capture(url))
        with monkeypatch.context() as patch:  # a writer that does not answer
            patch.setattr(removal, "WAIT_FOR_WRITERS_S", 0.05)
            pages("remove", folder, "--domain", "bad.test", status=1)
        assert "still holds some" in pages.err
        async with trio.open_nursery() as tasks:
            tasks.start_soon(writer.run)
            results.append(await trio.to_thread.run_sync(removal.remove, [Folder(str(folder))], "bad.test"))
            tasks.cancel_scope.cancel()

    with_writer(folder, work)
    assert results == [removal.Removal(4, 1, [])] and not holds_secret(folder)
    assert rows(pages("export", folder, "--cursor", tmp_path / "cursor"), "url") == [(url,) for url in SPARED[1:]]


@quick
@given(st.one_of(st.integers(300, 200_000), st.integers(65550, 65570), st.integers(131090, 131110)))
def test_a_blank_record_is_as_long_as_asked(length):
    data = b"".join(removal.blank(length))
    reader = Reader("file", lambda at, size: data[at : at + size], 0, len(data))
    assert [(record.kind, record.read(length).strip()) for record in reader] == [("metadata", b"removed")]
    assert len(data) == length and gzip.decompress(data)
