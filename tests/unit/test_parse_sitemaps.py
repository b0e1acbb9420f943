"""Sitemaps and feeds."""

import gzip
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.base.kinds import Kind, PageType
from crawler.parse import sitemaps
from crawler.parse.links import Links
from tests.unit.test_parse_reading import SITE, read, seeded, short


def urlset(*entries):
    return "<urlset>" + "".join(f"<url>{entry}</url>" for entry in entries) + "</urlset>"


@pytest.mark.parametrize(
    ("body", "pages"),
    [
        ('\n <?xml version="1.0"?><!-- <html> -->' + urlset("<loc>\n /p?a=1&amp;b=2\n</loc>"), "/p?a=1&b=2"),
        ("Warning: a slip in the script\n" + urlset("<loc>/1</loc>"), "/1"),
        (urlset("<loc>/p?a=1&copy=2</loc>", "<loc><![CDATA[/q?a&amp;b]]></loc>"), "/p?a=1&copy=2 /q?a&amp;b"),
        ("<s:urlset><s:url><i:loc>/no</i:loc><s:loc>/1</s:loc></s:url></s:urlset>", "/1"),
        (urlset("<image><loc>/no</loc></image><loc>/1</loc><!-- <url><loc>/no</loc> -->"), "/1"),
        ("<urlset><url><loc>/1</loc></url><url><loc>/2</loc><url><loc>/cu", "/1 /2"),
        ('<!DOCTYPE urlset [<!ENTITY a "b"><!ENTITY c "&a;&a;">]>' + urlset("<loc>/&c;</loc>"), "/&c;"),
        (("<?xml version='1.0' encoding='GBK'?>" + urlset("<loc>/中</loc>")).encode("gbk"), "/%E4%B8%AD"),
        (urlset("<loc>/é</loc>").encode("utf-16"), "/%C3%A9"),
        (gzip.compress(urlset("<loc>/1</loc>").encode()), "/1"),
    ],
)
@pytest.mark.parametrize("type", ["application/xml", "text/html", "application/octet-stream"])
def test_xml_sitemaps_are_known_by_content(body, pages, type):
    found = read(body, type)
    assert (short(found.pages), found.page_type) == (pages, PageType.SITEMAP)


def test_an_index_gives_sitemaps_but_not_itself():
    entries = "".join(f"<sitemap><loc>{path}</loc><lastmod>1971</lastmod></sitemap>" for path in ("/d/p", "/s"))
    found = read(f"<sitemapindex>{entries}</sitemapindex>", "text/xml")
    assert (short(found.sitemaps), found.pages, found.dates) == ("/s", [], {SITE + "/s": 365 * 86400})


def test_text_is_a_sitemap_only_when_named_as_one():
    body = f"\ufeff{SITE}/1\r\n\r\nnot a URL <b>\r {SITE}/2"
    assert short(read(body, "text/plain", kind=Kind.SITEMAP).pages) == "/1 /2"
    assert short(read(gzip.compress(body.encode()), "", path="/sitemap-1.txt.gz").pages) == "/1 /2"
    assert read(body, "text/plain").pages == []


def test_nofollow_does_not_silence_a_sitemap():
    assert short(read(urlset("<loc>/1</loc>"), "text/xml", headers={"x-robots-tag": "none"}).pages) == "/1"


def test_rss():
    body = f"""<rss><channel><link>/no</link><lastBuildDate>NOW</lastBuildDate><atom:link rel="next" href="/f2"/>
        <item><guid>{SITE}/no</guid><link>/1</link><pubDate>Fri, 01 Jan 1971 00:00:00 GMT</pubDate>
          <description><![CDATA[<item><link>/no</link>]]></description><atom:link href="/no" rel="self"/></item>
        <item><guid>{SITE}/2</guid></item><item><guid isPermaLink="false">k3</guid></item>
        <item><enclosure url="{SITE}/4.mp3"/></item></channel></rss>"""
    found = read(body, "text/xml")
    assert (short(found.pages), short(found.feeds), found.page_type) == ("/1 /2 /4.mp3", "/f2", PageType.FEED)
    assert found.dates == {SITE + "/1": 365 * 86400}
    assert read(body.replace("NOW", "LATER"), "text/xml").fingerprint == found.fingerprint
    assert read(body.replace("/2<", "/3<"), "text/xml").fingerprint != found.fingerprint


def test_atom():
    body = """<feed xml:base="/b/"><link href="/no"/><entry><source><link href="/no"/><updated>1999</updated></source>
        <link rel="edit" href="/no"/><link href='1?a&amp;b'/><published>1970-02</published>
        <updated>1971</updated></entry>
        <entry xml:base="c/"><link rel="alternate" href="2"></link></entry></feed>"""
    found = read(body, "application/atom+xml")
    assert (short(found.pages), found.dates) == ("/b/1?a&b /b/c/2", {SITE + "/b/1?a&b": 365 * 86400})


def test_a_sitemap_is_not_read_past_the_links_wanted():
    chunks = iter(["<urlset>", *(f"<url><loc>/{n}</loc></url>" for n in range(100))])
    links = Links(SITE + "/", 3)
    sitemaps.read_xml(chunks, "urlset", links, {})
    assert (short(links.kinds), links.full, len(list(chunks))) == ("/0 /1 /2", True, 96)


@seeded
@given(st.lists(st.tuples(st.text("ab&=;]", max_size=8), st.booleans())), st.integers(1, 40))
def test_where_chunks_end_changes_nothing(entries, size):
    paths = [f"/{n}?{query}." for n, (query, _) in enumerate(entries)]
    fields = (f"<![CDATA[{p}]]>" if raw else escape(p) for p, (_, raw) in zip(paths, entries, strict=True))
    body = urlset(*(f"<!-- <loc>/no</loc> --><loc>{field}</loc>" for field in fields))
    links = Links(SITE + "/", 1000)
    sitemaps.read_xml((body[at : at + size] for at in range(0, len(body), size)), "urlset", links, {})
    assert short(links.kinds).split() == paths
