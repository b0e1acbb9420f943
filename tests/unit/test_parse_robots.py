"""robots.txt."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.base.urls import canonical
from crawler.parse.robots import MAX_ROBOTS_BYTES, Robots
from tests.fuzz import check_robots
from tests.unit.test_parse_reading import seeded

ALL = "User-agent: *\n"


def parse(text):
    return Robots.parse(text.encode(), "Orbweave")


@pytest.mark.parametrize(
    ("text", "allowed", "forbidden"),
    [
        ("\ufeffuser-AGENT : * # all\rDisallow:/p # why\r\n", "/x /P", "/p /p/q"),
        ("User-agent: orb\nAllow: /\nUser-agent: orbweaver\nAllow: /\n" + ALL + "Disallow: /p", "/x", "/p"),
        (
            ALL + "Disallow: /\nUser-agent: ORBWEAVE/1.0\nDisallow: /a\nUser-agent: orbweave\nDisallow: /b",
            "/x",
            "/a /b",
        ),
        (ALL + "Disallow: /\nUser-agent: orbweave\n", "/x", ""),
        ("User-agent: orbweave\nCrawl-delay: 1\nSitemap: /s\n\nUser-agent: b\nDisallow: /", "/robots.txt", "/x"),
        ("Disallow: /a\n" + ALL + "Disallow:\nUser-agent: b\nDisallow: /", "/a", ""),
        (ALL + "Disallow: /*k=\nDisallow: /*.pdf$\nDisallow: /$", "/k/ /a.pdfx /?", "/?k=v /a.pdf /"),
        (ALL + "Disallow: /a\nAllow: /a\nAllow: /b\nDisallow: /b/c", "/a /b/", "/b/c"),
        (ALL + "Disallow: /é\nDisallow: /%7ea\nDisallow: /b%2fc\nDisallow: /?'", "/b/c", "/%c3%a9 /~a /b%2Fc /?'"),
        (ALL + "Disallow: /a%2A\nDisallow: /b%24\nDisallow: /c$d", "/ax /b /c", "/a* /b$ /c$d"),
        (ALL + "Dissallow: /a\nDisallow /b\nNoindex: /c", "/c", "/a /b"),
        ("<html><body>Disallow: /</body>", "/x", ""),
    ],
)
def test_rules(text, allowed, forbidden):
    robots = Robots.unpack(parse(text).pack())
    paths = allowed.split() + forbidden.split()
    assert [path for path in paths if robots.allows(canonical("http://a.test" + path))] == allowed.split()


def test_delays_and_sitemaps():
    assert parse(ALL + "Crawl-delay: 1.5\nUser-agent: b\nCrawl-delay: 60").delay_s == 1.5
    assert parse(ALL + "Crawl-delay: 9\nDisallow:\nUser-agent: orbweave\nCrawl-delay: 2,5 s").delay_s == 2.5
    assert parse("User-agent: b\nCrawl-delay: 60\n" + ALL + "Crawl-delay: nan\nCrawl-delay: -1").delay_s == 0
    assert parse("Sitemap: http://a.test/é\nsitemap:/s").sitemaps == ["http://a.test/é", "/s"]
    assert len(parse("".join(f"Sitemap: /{n}\n" for n in range(200))).sitemaps) == 100
    assert parse(ALL + "Allow: /\nCrawl-delay: 1").pack() == b""


def test_a_rule_cut_by_the_size_limit_is_not_obeyed_in_part():
    start = ALL + "Disallow: /a\n#"
    robots = parse(start + "x" * (MAX_ROBOTS_BYTES - len(start) - 12) + "\nDisallow: /private\n")
    assert robots.allows("http://a.test/x") and not robots.allows("http://a.test/a")


def test_wildcards_do_not_backtrack_and_their_work_is_bounded():
    long = "http://a.test/" + "a" * 4000
    assert parse(ALL + "Disallow: /" + "*a" * 500 + "*b").allows(long)
    many = parse(ALL + "".join(f"Disallow: /*a{n}\n" for n in range(20_000)))
    assert many.allows("http://a.test/x") and not many.allows(long)


@settings(seeded, max_examples=300)
@given(
    st.lists(st.tuples(st.text("ab/*", max_size=4), st.sampled_from(["", "$"]), st.booleans()), max_size=5),
    st.text("ab/", max_size=5),
)
def test_the_longest_match_decides(rules, path):
    rules = [("/" + re.sub(r"\*+", "*", pattern) + end, allow) for pattern, end, allow in rules]
    matches = [(len(pattern), allow) for pattern, allow in rules if re.match(pattern.replace("*", ".*"), "/" + path)]
    robots = parse(ALL + "".join(f"{'Allow' if allow else 'Disallow'}: {pattern}\n" for pattern, allow in rules))
    assert robots.allows("http://a.test/" + path) == max(matches, default=(0, True))[1]


@seeded
@given(st.lists(st.sampled_from([ALL.encode(), b"\nDisallow: /", b"\nCrawl-delay:", b"*", b"$", b"%"]) | st.binary()))
def test_any_bytes_parse_and_pack(scraps):
    check_robots(b"".join(scraps))
