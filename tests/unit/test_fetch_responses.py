"""Responses as servers really send them, and the limits on them, over both transports."""

import hashlib
import itertools
import time

import pytest
import trio

from crawler.base.capture import Fault
from crawler.fetch import idle, line, spool
from tests.unit.fetch_servers import OK, Last, Site, fetch_all, page, run, slowly

CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
FIVE = b"Content-Length: 5\r\n\r\nhello"


@pytest.fixture(params=["fast", "httpx"])
def transport(request):
    return request.param


@pytest.fixture
def get(tmp_path, transport):
    def get(answer, options=None, **settings):
        with Site(answer) as site:
            return fetch_all(tmp_path, [site.origin + "/"], options, transport=transport, **settings)[0]

    return get


def endless(_):
    return slowly(OK + b"Content-Type: audio/mpeg\r\n\r\n", *[b"x" * 100] * 500)


def test_a_capture_holds_what_was_sent_and_received(tmp_path, transport):
    target = "/a|b^c/%2e%2e./[x]?q=%zz`{}\\&&"
    with Site(page(b"hello", "X-Two: a", "x-two: caf\xc3\xa0")) as site:
        first, second = fetch_all(tmp_path, [site.origin + target, site.origin + "/?"], transport=transport)
    assert [request.target for request in site.requests] == [target, "/?"]
    assert first.request_head == site.requests[0].head
    assert first.response_head + first.body == page(b"hello", "X-Two: a", "x-two: caf\xc3\xa0")
    assert first.headers == {"content-length": "5", "x-two": "a\ncaf\xc3\xa0"}
    assert (first.size, first.digest, first.address) == (5, hashlib.sha1(b"hello").digest(), "127.0.0.1")
    assert site.requests[0].headers["accept-encoding"] == "gzip, deflate, br, zstd"
    assert (second.status, site.connections) == (200, 1)


@pytest.mark.parametrize(
    "response",
    [
        OK + b"x-cache/page.php: miss\r\nX Y: 1\r\nno colon\r\n: no name\r\nX: a\0b\r\n" + FIVE,
        OK + b"X: a\r\n folded\r\n \r\n" + FIVE,
        OK + b"Content-Length: 5\r\n" + FIVE,
        OK + b"Content-Length : 5, 5\r\n\r\nhello",
        OK + FIVE + b" and more",
        b"HTTP/1.1 200\nContent-Length: 5\n\nhello",
        b"\r\n\xef\xbb\xbfhttp/1.1  200 \xe9\r\n" + FIVE,
        b"HTTP/2 200\r\n" + FIVE,
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + FIVE,
        OK + b"Transfer-Encoding: chunked\r\n" * 2 + b"Content-Length: 1\r\n\r\n2\r\nhe\r\n3;x=y\r\nllo\r\n0\r\n\r\n",
        CHUNKED + b"5  \r\nhello\r\n0\r\nTrailer: 1\r\n\r\n",
        Last(b"HTTP/1.0 200 OK\r\n\r\nhello"),
        Last(OK + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\nhello"),
        Last(OK + b"Content-Length: -1\r\n\r\nhello"),
        Last(OK + b"Content-Length: " + b"9" * 5000 + b"\r\n\r\nhello"),
    ],
    ids=range(15),
)
def test_an_odd_response_costs_nothing(tmp_path, transport, response):
    with Site(response) as site:
        captures = fetch_all(tmp_path, [site.origin + "/"] * 2, transport=transport)
    for capture in captures:
        assert (capture.status, capture.body, capture.truncated) == (200, b"hello", "")
        first, *lines, _, end = capture.response_head.lower().split(b"\r\n")
        assert first.startswith((b"http/1.1 200", b"http/1.0 200")) and end == b""
        assert all(line.strip() and not line.startswith(b"transfer-encoding") for line in lines)


@pytest.mark.parametrize("body", [b"5\nhello\n0\n\n", b"0x5\r\nhello\r\n\r\n0\r\n"])
def test_loose_chunks_are_read(tmp_path, body):
    with Site(CHUNKED + body) as site:
        [capture] = fetch_all(tmp_path, [site.origin + "/"])
    assert (capture.body, capture.truncated) == (b"hello", "")


@pytest.mark.parametrize(
    "response", [OK + b"Content-Length: 50\r\n\r\nhello", CHUNKED + b"5\r\nhello\r\n", CHUNKED + b"9\r\nhello"]
)
def test_a_short_body_is_kept_as_truncated(get, response):
    capture = get(Last(response))
    assert (capture.body, capture.truncated) == (b"hello", "disconnect")


def test_bad_framing_keeps_what_came_before(get, transport):
    capture = get(CHUNKED + b"5\r\nhello\r\nnonsense\r\n")
    assert (capture.body, capture.truncated) == (b"hello", "unspecified" if transport == "fast" else "disconnect")


@pytest.mark.parametrize(
    ("response", "fault", "reason"),
    [
        (b"SSH-2.0-OpenSSH\r\n", Fault.UNUSABLE, "not HTTP"),
        (b"HTTP/1.1 OK\r\n\r\n", Fault.UNUSABLE, "not HTTP"),
        (OK + b"X: y\r\n" * 200_000, Fault.UNUSABLE, "head too large"),
        (b"HTTP/1.1 100 Continue\r\n\r\n" * 20_000, Fault.UNUSABLE, "head too large"),
        (Last(b""), Fault.BROKEN, "connection broken"),
        (Last(OK + b"X: "), Fault.BROKEN, "connection broken"),
    ],
    ids=range(6),
)
def test_no_whole_head_is_a_failure(get, response, fault, reason):
    failure = get(response)
    assert (failure.fault, failure.reason) == (fault, reason)


def test_time_limits(get, monkeypatch):
    capture = get(endless, timeout=0.2)
    assert capture.truncated == "time" and capture.size >= 100
    monkeypatch.setattr(line, "SILENCE_S", 0.1)
    assert get(OK).detail == "silent for 0.1 s"


def test_the_size_limit_is_exact(get):
    assert get(page(b"a" * 100_000), max_size=100_000).truncated == ""
    over = get(page(b"a" * 100_001), {"max_size": 100_000})
    assert (over.truncated, over.size, over.digest) == ("length", 100_000, hashlib.sha1(b"a" * 100_000).digest())
    assert get(lambda _: itertools.chain([OK + b"\r\n"], itertools.repeat(b"a" * 9999)), max_size=10**6).size == 10**6


def test_large_bodies_go_to_anonymous_files(get, tmp_path, monkeypatch):
    body = bytes(range(256)) * 5000
    capture = get(page(body))
    assert (capture.body.read(), capture.digest, list(tmp_path.iterdir())) == (body, hashlib.sha1(body).digest(), [])
    capture.close()
    assert get(page(body[:100_000])).body == body[:100_000]
    monkeypatch.setattr(spool, "MAX_HELD_BYTES", 50_000)
    with get(page(body[:100_000])).body as file:
        assert file.read() == body[:100_000]


def test_a_spool_that_cannot_be_written_raises(tmp_path):
    async def test(fetcher):
        with pytest.raises(OSError):
            await fetcher.fetch(site.origin + "/")

    (tmp_path / "file").touch()
    with Site(page(bytes(2**21))) as site:
        run(tmp_path / "file", test)


@pytest.mark.parametrize(
    ("response", "options", "wanted"),
    [
        (page(b"x", "Content-Type: Text/Plain; charset=x"), {}, True),
        (page(b"x", "Content-Type: image/png"), {}, True),
        (page(b"x", "Content-Type: application/pdf"), {}, True),
        (page(b"x"), {}, True),
        (page(b"x", "Content-Type: application/zip", status=301), {}, True),
        (page(b"x", "Content-Type: application/zip"), {"any_type": True}, True),
        (page(b"x", "Content-Type: application/zip"), {}, False),
        (endless, {}, False),
    ],
    ids=range(8),
)
def test_types(get, response, options, wanted):
    result = get(response, options, types=("text", "image/*", "application/PDF"))
    assert result.body == b"x" if wanted else result.fault is Fault.UNWANTED


def test_a_conditional_request_and_its_empty_answer(tmp_path, transport):
    with Site(b"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n") as site:
        options = {"etag": '"caf\xe9"\n"second"', "modified": "x\rInjected: 1"}
        captures = fetch_all(tmp_path, [site.origin + "/"] * 2, options, transport=transport)
    assert [(c.status, c.body, c.truncated) for c in captures] == [(304, b"", "")] * 2
    assert site.requests[0].headers["if-none-match"] == '"caf\xe9"' and b"Injected" not in site.requests[0].head
    assert site.connections == 1


@pytest.mark.parametrize("second", [Last(b""), Last(page(status=408)), b"left over from before"])
def test_a_stale_connection_is_tried_again(tmp_path, transport, second):
    answers = iter([page(b"1"), second, page(b"2")])
    with Site(lambda _: next(answers)) as site:
        assert [c.body for c in fetch_all(tmp_path, [site.origin + "/"] * 2, transport=transport)] == [b"1", b"2"]


def test_a_response_that_was_not_asked_for_is_not_taken(tmp_path, transport):
    async def test(fetcher):
        await fetcher.fetch(site.origin + "/")
        await trio.to_thread.run_sync(site.ended.acquire)
        return await fetcher.fetch(site.origin + "/")

    with Site(lambda _: slowly(page(b"right"), page(b"wrong"))) as site:
        assert run(tmp_path, test, transport=transport).body == b"right"


def test_cancelling_closes_the_connection(tmp_path, transport):
    async def test(fetcher):
        with trio.move_on_after(0.15) as scope:
            await fetcher.fetch(site.origin + "/")
        return scope.cancelled_caught and site.ended.acquire(timeout=2)

    with Site(endless) as site:
        assert run(tmp_path, test, transport=transport)


def test_idle_connections_are_bounded_and_closed(tmp_path, monkeypatch):
    async def test(fetcher):
        await fetcher.fetch(one.origin + "/")
        await fetcher.fetch(two.origin + "/")
        assert one.ended.acquire(timeout=2) and not two.ended.acquire(blocking=False)
        assert await trio.to_thread.run_sync(two.ended.acquire, True, 2)
        await fetcher.fetch(two.origin + "/")

    monkeypatch.setattr(idle, "MAX_IDLE", 1)
    monkeypatch.setattr(idle, "IDLE_S", 0.1)
    with Site(page()) as one, Site(page()) as two:
        run(tmp_path, test)
        assert two.ended.acquire(timeout=2)


def test_the_rate_is_shared_and_is_not_silence(tmp_path, transport, monkeypatch):
    async def test(fetcher):
        async def one():
            captures.append(await fetcher.fetch(site.origin + "/"))

        fetcher.set_rate(400_000)
        async with trio.open_nursery() as nursery:
            for _ in range(8):
                nursery.start_soon(one)

    monkeypatch.setattr(line, "SILENCE_S", 0.3)
    captures, began = [], time.monotonic()
    with Site(page(bytes(40_000))) as site:
        run(tmp_path, test, transport=transport)
    assert time.monotonic() - began > 0.55  # 0.8 s, less the first burst and the last turn
    assert [(c.size, c.truncated) for c in captures] == [(40_000, "")] * 8


def test_the_rate_can_be_lifted_in_mid_fetch(tmp_path):
    async def test(fetcher):
        async def lift():
            await trio.sleep(0.05)
            fetcher.set_rate(None)

        fetcher.set_rate(100)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lift)
            return await fetcher.fetch(site.origin + "/")

    with Site(page(bytes(500_000))) as site:
        assert run(tmp_path, test).size == 500_000
