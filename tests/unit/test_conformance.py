"""The public test suites, run through the product's own entry points. Skipped when they are not beside the checkout."""

import base64
import json
from pathlib import Path

import pytest

from crawler.base.kinds import Kind, PageType
from crawler.base.urls import Unusable, canonical, parse_url
from crawler.parse import html
from crawler.parse.links import Links
from crawler.parse.reading import interpret
from crawler.parse.robots import Robots

SUITES = Path(__file__).resolve().parents[3] / "shared" / "conformance"
pytestmark = pytest.mark.skipif(not SUITES.is_dir(), reason="the public test suites are not here")

ROBOTS_DIFFERENCES = {
    # RFC 9309, 2.2.2: /robots.txt is always allowed.
    "stress/327748:0:5",
    "stress/369883:0:5",
    "stress/369883:0:9",
    "stress/860237:0:9",
    # RFC 9309, 2.2.2: a URL's non-ASCII octets are encoded, and unreserved ones decoded, before comparing.
    "correctness/non-ascii-paths:1:1",
    "correctness/non-ascii-paths:2:1",
    "correctness/non-ascii-paths:3:0",
}


def load(name):
    return json.loads((SUITES / name).read_text(encoding="utf-8"))


def test_urls():
    counts = {"http": 0, "failure": 0, "other": 0}
    for case in load("wpt-url/urltestdata.json"):
        if isinstance(case, str):
            continue
        url = canonical(case["input"], parse_url(case["base"]) if case["base"] else None)
        if case.get("protocol") in ("http:", "https:"):
            counts["http"] += 1
            path_and_query = case["href"].partition("#")[0].split("/", 3)[3]
            assert url == f"{case['protocol']}//{case['host']}/{path_and_query}", case
        else:
            counts["failure" if case.get("failure") else "other"] += 1
            assert isinstance(url, Unusable), case
    assert counts == {"http": 247, "failure": 267, "other": 377}


def test_encodings():
    count = 0
    for file in (SUITES / "html5lib-encoding").glob("*.dat"):
        for case in file.read_bytes().split(b"#data\n")[1:]:
            data, _, label = case.partition(b"\n#encoding\n")
            links = Links("http://a.test/", 10)
            html.read_page(data, None, links, "orbweave")
            assert links.encoding == label.split()[0].decode().lower(), data[:200]
            count += 1
    assert count == 82


def test_sitemaps_and_feeds():
    cases = [case for case in load("crawler-commons/expected.json") if case["url_count"] is not None]
    for case in cases:
        body = (SUITES / "crawler-commons" / case["file"]).read_bytes()
        reading = interpret(case["sitemap_url"], 200, {}, body, kind=Kind.SITEMAP)
        found = reading.sitemaps if case["kind"] == "sitemapindex" else reading.pages
        assert len(found) == case["url_count"], case["file"]
        assert reading.page_type is (PageType.FEED if case["kind"] in ("rss", "atom") else PageType.SITEMAP)
    assert len(cases) == 16


def test_robots():
    cases = [case for case in load("robotstxt-spec-test/cases.json") if case["type"] == "standard"]
    differences = set()
    for case in cases:
        robots = Robots.unpack(Robots.parse(base64.b64decode(case["robots_base64"]), case["user_agent"]).pack())
        url = canonical(case["url"])
        if isinstance(url, Unusable) or robots.allows(url) != (case["expected"] == "allowed"):
            differences.add(case["id"])
    assert len(cases) == 378
    assert differences == ROBOTS_DIFFERENCES
