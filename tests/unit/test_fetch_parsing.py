"""Properties of the HTTP/1.1 and cookie parsers, fed from memory."""

import io

import httpx
from hypothesis import given, settings
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeadersParser

from crawler.fetch.cookies import CONTROLS, Jar, join_pairs
from crawler.fetch.failures import FetchError
from crawler.fetch.http1 import Http1Transport

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
cuts = st.lists(st.integers(1, 40), max_size=30)


class Script:
    """A line that gives `data` in pieces of these sizes."""

    def __init__(self, data, sizes):
        self._data, self._sizes, self.closed = io.BytesIO(data), iter(sizes), False

    async def send(self, _):
        pass

    async def receive(self):
        return self._data.read(next(self._sizes, -1))

    def close(self):
        self.closed = True


def read(data, sizes=()):
    """(head, body, reason for an early end)."""

    async def exchange():
        head, body = None, b""
        try:
            request = httpx.Request("GET", "http://site.test/", extensions={"target": b"/"})
            response = await Http1Transport(Script(data, sizes)).handle_async_request(request)
            head = response.extensions["head"]
            async for piece in response.stream:
                body += piece
        except FetchError as error:
            return head, body, error.failure.reason
        return head, body, ""

    try:
        exchange().send(None)
    except StopIteration as done:
        return done.value
    raise AssertionError("nothing here waits")


@seeded
@given(st.lists(st.binary(min_size=1), max_size=6), st.sampled_from([b"\r\n", b"\n"]), st.booleans(), cuts)
def test_a_body_survives_any_framing_and_any_cuts(chunks, end, chunked, sizes):
    body = b"".join(chunks)
    if chunked:
        framed = [b"Transfer-Encoding: chunked", b"", *(b"%X;x%b%b" % (len(c), end, c) for c in chunks), b"0", b"", b""]
    else:
        framed = [b"Content-Length: %d" % len(body), b"", body]
    head, *rest = read(end.join([b"HTTP/1.1 103 X", b"", b"HTTP/1.1 200 OK", *framed]), sizes)
    assert (head.status, *rest) == (200, body, "")


WORDS = (
    b"\r\n|\r\n|\n|\r| |\t|:|\xa0|\x85|\xc2\x85|\xe2\x80\x83|0|5|HTTP/1.1 100|Content-Length:|Transfer-Encoding:chunked"
)


@seeded
@given(st.lists(st.sampled_from(WORDS.split(b"|")) | st.binary(max_size=3), max_size=25), cuts)
def test_any_bytes_read_the_same_however_cut_and_archive_as_one_head(words, sizes):
    data = b"HTTP/1.1 200 OK\r\n" + b"".join(words) + b"\r\n\r\n"
    head, body, _ = read(data)
    assert read(data, sizes)[:2] == (head, body)
    stream = io.BytesIO(head.archived.encode("latin-1") + b"body")
    assert StatusAndHeadersParser(["HTTP/1.1"]).parse(stream).get_statuscode() == "200"
    assert stream.read() == b"body"


@seeded
@given(
    st.lists(
        st.sampled_from(["a=1", ";", "\n", "; Expires=", "1 Jan ", "99999999999", " 1:1:1 ", "; Max-Age=", "-", ","])
        | st.text(st.characters(max_codepoint=255), max_size=4)
    )
)
def test_any_set_cookie_gives_a_sendable_header(words):
    jar = Jar()
    jar.store("".join(words), "/")
    assert not CONTROLS.search(join_pairs(jar.pairs("/", True)))
