"""Which links a response gives."""

import gzip
import io
import logging
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.base.kinds import Kind, PageType
from crawler.base.urls import Unusable, canonical
from crawler.parse import html, reading, references
from crawler.parse.dates import http_date
from crawler.parse.encodings import decoded
from crawler.parse.reading import extract_text, interpret
from tests.fuzz import check_response

SITE = "http://a.test"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def read(body, type="text/html", *, path="/d/p", status=200, headers=None, **options):
    body = body.encode() if isinstance(body, str) else body
    return interpret(SITE + path, status, {"content-type": type, **(headers or {})}, body, **options)


def short(urls):
    return " ".join(url.removeprefix(SITE) for url in urls)


@pytest.mark.parametrize(
    ("body", "pages", "requisites"),
    [
        ('<a href=i><!-- <base href="/old/"> --><base target=x><base href="/s/"><base href=/t/>', "/s/i", ""),
        ('<base href="http://[x"><a href=i>', "/d/i", ""),
        ('<base href="data:,x"><a href=i>', "/d/i", ""),
        ('<a href=" /a "><a href="/c\n/d"><a href="/my file"><a href="\\b">', "/a /c/d /my%20file /b", ""),
        ('<a href="/m?z=1&center=5&copy=2&amp;x=3">', "/m?z=1&center=5&copy=2&x=3", ""),
        ('<a href="#x"><a href=""><a href=p#y><a href=/x#1><a href=/x#2><a name=n>', "/x", ""),
        ('<a href="http://u:p@a.test/x"><a href="http://fa&szlig;.test/">', "/x http://xn--fa-hia.test/", ""),
        ("<a href=/1></a><map><area href=/2></map><iframe src=/3></iframe><a href=/4>", "/1 /2 /3 /4", ""),
        ("<frameset><frame src=/1></frameset>", "/1", ""),
        ('<textarea><a href="/t"></textarea><form action=/f></form><script>"<a href=/s>"</script>', "", ""),
        ("<meta content=\"0; URL='next'\" http-equiv=Refresh>", "/d/next", ""),
        ("<meta content=30 http-equiv=refresh>", "", ""),
        ('<img srcset="/w_1,h/a 1x,/b 2x"><img srcset="data:image/gif;base64,R0 1x, c,">', "", "/w_1,h/a /b /d/c"),
        ("<video src=/v poster=/p><source src=/s><track src=/t></video><object data=/o>", "", "/v /p /s /t /o"),
        ("<input type=image src=/i><input src=/no><img src=''><table background=/b>", "", "/i /b"),
        ("<noscript><img src=/n></noscript><img data-src=/lazy>", "", "/n /lazy"),
        ("<svg><use xlink:href='/s.svg#i'/><use href=#j /><image href=/i /><a href=/x></a></svg>", "/x", "/s.svg /i"),
        ("<link rel='shortcut ICON' href=/i><link rel=next href=/n><link rel=preconnect href=/no>", "/n", "/i"),
        ('<style>@import "/a";</style><p style="background:URL(&quot;/b&quot;)">', "", "/a /b"),
        ("<script type=module>import a from './a.js'; import 'lib'</script>", "", "/d/a.js"),
        ("<a href=/a.png><img src=/a.png></a><object data=/b.html></object><a href=/b.html>", "/b.html", "/a.png"),
        ('<meta name="ROBOTS" content="noindex, NoFollow"><a href="/x"><img src=/i>', "", "/i"),
        ("<meta name=orbweave content=none><a href=/x>", "", ""),
        ("<meta name=otherbot content=nofollow><a rel=nofollow href=/x>", "/x", ""),
        ("<meta name=robots content='max-image-preview: none'><a href=/x>", "/x", ""),
        ("<meta name=robots content=nofollow><meta http-equiv=refresh content='0;/r'>", "/r", ""),
    ],
)
def test_html(body, pages, requisites):
    found = read(body)
    assert (short(found.pages), short(found.requisites), found.note) == (pages, requisites, "")


def test_feeds_and_sitemaps_keep_their_kind_when_also_anchors():
    found = read("<link rel=alternate type=application/rss+xml href=/f><link rel=sitemap href=/s><a href=/f>")
    assert (short(found.feeds), short(found.sitemaps), found.pages) == ("/f", "/s", [])


def test_dropped_links_are_counted_by_reason():
    targets = ["http://[x", "/" + "a" * 5000, "/x/y/x/y/x/y/x/y/", "/x/x/x", "mailto:a@b.test", "javascript:f()"]
    found = read("".join(f'<a href="{target}">' for target in targets))
    assert (short(found.pages), found.left_out) == ("/x/x/x", {"not valid": 1, "too long": 1, "repeating path": 1})


def test_a_host_that_is_not_valid_punycode_is_a_base_like_any_other():
    found = interpret("http://xn--pokxncvks.test/a/", 200, {}, b"<a href=b><a href='http://[x'>")
    assert (found.pages, found.left_out) == (["http://xn--pokxncvks.test/a/b"], {"not valid": 1})


@pytest.mark.parametrize(
    ("label", "codec", "text", "query"),
    [
        ("gb2312", "gbk", "中镕", "%D6%D0%E9F"),
        ("shift_jis", "cp932", "①表", "%87@%95\\"),
        ("euc-kr", "cp949", "똠", "%8Cc"),
        ("big5", "big5", "中", "%A4%A4"),
        ("euc-jp", "euc_jp", "日", "%C6%FC"),
        ("iso-8859-1", "cp1252", "€é", "%80%E9"),
        ("latin1", "ascii", "&#20013;", "%26%2320013%3B"),
        ("utf-16", "utf-16", "é", "%C3%A9"),
        ("no-such-charset", "utf-8", "é", "%C3%A9"),
    ],
)
def test_a_query_is_in_the_pages_encoding(label, codec, text, query):
    body = f'<meta charset={label}><a href="/&eacute;?q={text}#f">'.encode(codec)
    for type in (f'text/html; Charset="{label}"', "text/html"):
        assert short(read(body, type).pages) == f"/%C3%A9?q={query}"


@pytest.mark.parametrize(
    ("type", "body", "pages"),
    [
        ("", "\ufeff\n<!-- c --><!DOCTYPE html><a href=/x>", "/x"),
        ("", "<center><a href=/x>", "/x"),
        ("", "<html><a href=/x>".encode("utf-16"), "/x"),
        ("", b"\x89PNG\0<a href=/x>", ""),
        ("text/plain", "<html><a href=/x>", ""),
        ("text/plain\nTEXT/HTML", "<a href=/x>", "/x"),
        ("application/xhtml+xml", '<html><script src="#"/><title/><a href="/x"/></html>', "/x"),
    ],
)
def test_what_counts_as_html(type, body, pages):
    assert short(read(body, type).pages) == pages


@pytest.mark.parametrize(
    ("value", "followed"),
    [
        ("noindex, nofollow", False),
        ("otherbot: noindex, nofollow", True),
        ("otherbot: none\nOrbweave: nofollow", False),
        ("unavailable_after: 25 Jun 2030 15:00:00 PST, nofollow", False),
    ],
)
def test_x_robots_tag(value, followed):
    found = read("<a href=/x>", headers={"x-robots-tag": value})
    assert (bool(found.pages), found.left_out) == (followed, {} if followed else {"nofollow": 1})


def test_statuses():
    link = "<a href=/x>"
    moved = read(link, status=302, headers={"location": "/caf\xc3\xa9?\xe9#f"})
    assert (moved.redirect, moved.pages) == (SITE + "/caf%C3%A9?%E9", [])
    assert read(link, status=301, headers={"location": "p"}).redirect == SITE + "/d/p"
    assert read(link, status=302, headers={"location": "http://a.test:port/"}).left_out == {"not valid": 1}
    assert short(read(link, status=300).pages) == "/x"
    assert read(link, status=304, headers={"location": "/y"}).redirect is None
    assert short(read("", "image/png", headers={"refresh": "5; url=/r"}).pages) == "/r"
    missing = read(link, status=404)
    assert (missing.pages, missing.page_type, missing.fingerprint) == ([], PageType.ERROR, 0)


@pytest.mark.parametrize(
    ("css", "urls"),
    [
        ('@import "b"; /* url(no) */ i{background:url( "i" ), url( j )}', "b i j"),
        ("@import/**/'a' screen; @import url(b); p{content:'url(no)'} q{content:'no'}", "a b"),
        (r"p{x:url(a\)b) url('c\2e d') url(#f) url() url(e f) myurl(no)}", "a)b c.d"),
        ("@namespace svg url(http://no/); p{x:image-set('a' type('no') 1x, url(b) 2x, 'c' 3x); y:'no'}", "a b c"),
        ("p{x:url(cut", "cut"),
    ],
)
def test_css(css, urls):
    assert " ".join(references.in_css(css)) == urls


def test_style_sheets_scripts_and_svg_give_requisites():
    assert short(read('@charset "gbk";p{x:url(中)}'.encode("gbk"), "text/css").requisites) == "/d/%E4%B8%AD"
    script = """// import './no'\nconst s = "import './no'", r = /'/; import{a}from"./a.js";export * from '/b.js'
        import '../c.js'; import('./no'); Array.from('./no'); `from './no'`"""
    assert short(read(script, "text/javascript").requisites) == "/d/a.js /b.js /c.js"
    assert short(read('<svg><style/><image href="i.png"/></svg>', "image/svg+xml").requisites) == "/d/i.png"


def test_a_body_of_no_use_is_not_read():
    class Counted(io.BytesIO):
        total = 0

        def read(self, size):
            self.total += size
            return super().read(size)

    for type, most in (("video/mp4", 0), ("application/zip", 1 << 16)):
        body = Counted(bytes(1 << 20))
        assert read(body, type).fingerprint == 0
        assert body.total <= most


def test_limits_leave_a_note(monkeypatch):
    anchors = "".join(f"<a href=/{n}></a>" for n in range(5))
    assert read(anchors, max_links=5).note == ""
    found = read(anchors, max_links=2)
    assert (short(found.pages), found.note) == ("/0 /1", "too many links")
    deep = read("<div>" * 30_000 + "<a href=/x>")
    assert (short(deep.pages), deep.note) == ("/x", "HTML nested too deeply")
    monkeypatch.setattr(reading, "MAX_HTML_BYTES", len(anchors))
    assert read(anchors).note == ""
    found = read(gzip.compress(anchors.encode() + b"<a href=/no>"), headers={"content-encoding": "gzip"})
    assert (len(found.pages), found.note) == (5, "too large to parse whole")


@seeded
@given(st.lists(st.tuples(st.sampled_from(["<!--|-->", "<script>|</script>", "<p>|</p>"]), st.integers(0, 300))))
def test_slices_give_the_links_of_the_whole(parts):
    body = "<base href=/b/>" + "".join(
        f"<a href={n}></a>" + around.replace("|", "".join(f"<img src=i{n}.{k}>" for k in range(size)))
        for n, (around, size) in enumerate(parts)
    )
    whole = read(body)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(html, "SLICE_BYTES", 2000)
        sliced = read(body)
    assert (sliced.pages, sliced.requisites, sliced.note) == (whole.pages, whole.requisites, "")


def test_copies_of_unclosed_elements_are_bounded(monkeypatch):
    monkeypatch.setattr(html, "MAX_VALUE_CHARS", 100_000)
    for attribute in ("href", "style"):
        assert read(f"<p><a {attribute}=url({'x' * 1000})>" + "<p>x" * 1000).note == "HTML too complex"
    monkeypatch.setattr(html, "MAX_ELEMENTS", 100_000)
    assert read("<p><b><i><u><s><em><tt>" + "<p>xxxx" * 20_000).note == "HTML too complex"


def test_a_large_page_that_starts_in_ascii_is_still_read_as_utf8():
    assert short(read("<p>word" * 100_000 + "<a href=/é>").pages) == "/%C3%A9"


def test_a_table_is_text_by_rows_without_padding():
    body = b"<table><tr><td>wide cell<td>1<tr><td>a<td>2</table>"
    assert [line for line in extract_text(SITE + "/", {}, body)[1].splitlines() if line] == ["wide cell 1", "a 2"]


def test_extract_text():
    body = "<title> A\n title </title><style>p{}</style><h1>Caf\xe9</h1><p>One <b>two</b><script>no</script><p>Three"
    title, text = extract_text(SITE + "/", {"content-type": "text/html;charset=latin1"}, body.encode("latin-1"))
    assert (title, [line for line in text.splitlines() if line]) == ("A title", ["Café", "One two", "Three"])
    assert extract_text(SITE + "/", {"content-type": "text/plain"}, b"<b>") == ("", "<b>")
    assert extract_text(SITE + "/", {"content-type": "image/png"}, b"<b>") == ("", "")


def test_dates():
    same = ["Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"]
    same += ["1994-11-06T09:49:37+01:00", " 1994-11-06t08:49:37z ", "6 Nov 1994 03:49:37 EST"]
    assert {http_date(text) for text in same} == {784111777}
    assert [http_date(text) for text in ("1971", "1971-01", "1971-01-01")] == [365 * 86400] * 3
    assert {http_date(text) for text in ("", "0", "-1", "soon", "0000-00-00", "Sun, 99 Nov 1994 08:49:37")} == {None}


PACKERS = {
    "gzip": gzip.compress,
    "x-gzip": lambda data: gzip.compress(data[:5]) + gzip.compress(data[5:]),
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data)[2:-4],
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": lambda data: zstandard.compress(data[:5]) + zstandard.compress(data[5:]),
    "identity": bytes,
}


@seeded
@given(st.lists(st.sampled_from(list(PACKERS)), max_size=3), st.randoms(use_true_random=True), st.integers(1, 400_000))
def test_codings_are_undone_up_to_the_limit(labels, random, limit):
    content = b"<html>" + random.randbytes(random.choice([0, 50, 100_000])) + b"ab" * random.choice([1, 150_000])
    body = content
    for label in labels:
        body = PACKERS[label](body)
    assert decoded({"content-encoding": ", ".join(labels)}, io.BytesIO(body), limit) == content[:limit]


@pytest.mark.parametrize("label", ["gzip", "deflate", "Deflate", "br", "zstd"])
def test_damaged_and_mislabelled_codings(label):
    headers = {"content-encoding": label}
    content = b"".join(b"<a href=/%d>" % n for n in range(40_000))
    body = PACKERS[label](content)
    half = decoded(headers, body[: len(body) * 2 // 3], 1 << 30)
    assert len(half) > 100_000 and content.startswith(half)
    assert decoded(headers, body + b"\r\n<!-- 0.1 s -->", 1 << 30) == content
    assert decoded(headers, content, 1 << 30) == content
    assert decoded(headers, gzip.compress(content)[:-8] + bytes(8), 1 << 30) == content


@seeded
@given(st.text(max_size=30), st.sampled_from(["", "http://", "//", "/", "?"]))
def test_canonical_is_a_fixed_point(text, start):
    for url in read(f'<a href="{start}{text}">').pages:
        assert canonical(url) == url and url.isascii()
    assert canonical("http://a.test/\ud800") is Unusable.MALFORMED


SCRAPS = [
    *("<a href=", "<img srcset=", "<base href=", "<meta http-equiv=refresh content=", "<meta charset=", "<style>"),
    *("<urlset>", "<url>", "<loc>", "</loc>", "<feed>", "<entry>", "<link href=", "<![CDATA[", "]]>", "<!--", "<svg>"),
    *("url(", "import ", "http://", "gbk", "'", '"', ">", "/", "?", "\\", "&#", "0;", " ", "12:30", "May 2027", "é"),
]


@settings(seeded, max_examples=300)
@given(st.binary(min_size=3, max_size=3), st.lists(st.sampled_from(SCRAPS).map(str.encode) | st.binary(max_size=4)))
def test_no_response_breaks_the_promises_of_a_reading(choices, scraps):
    check_response(choices + b"".join(scraps))


def test_a_fault_in_a_parser_costs_only_the_reading(monkeypatch, caplog):
    monkeypatch.setattr(html, "parse", None)
    with caplog.at_level(logging.DEBUG):
        assert read("<p>", kind=Kind.PAGE).note == "could not be parsed"
    assert "TypeError" in caplog.text
