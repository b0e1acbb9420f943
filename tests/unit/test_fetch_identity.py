"""Cookies and credentials: where they are sent, and where they never appear."""

import base64

import pytest

from crawler.base.settings import Credentials
from crawler.fetch.cookies import MAX_COOKIES, MAX_JAR_BYTES, Jar, join_pairs
from tests.unit.fetch_servers import Site, fetch_all, page, resolve_to


@pytest.mark.parametrize(
    ("lines", "target", "secure", "sent"),
    [
        ("a=1\nb=2; Path=/d/e\nbare", "/d/e/f", False, "b=2; a=1; bare"),
        ("a=1", "/d?x", False, "a=1"),
        ("a=1", "/dx", False, ""),
        ("a=1; Secure", "/d/", False, ""),
        ("a=1; Secure", "/d/", True, "a=1"),
        ("a=1\na=2", "/d/", False, "a=2"),
        ("a=1\na=; Max-Age=0", "/d/", False, ""),
        ("a=1\na=; expires=Thu, 01-Jan-1970 00:00:01 GMT", "/d/", False, ""),
        ("a=1; Expires=Thu, 01 Jan 1970 00:00:01 GMT; Max-Age=60", "/d/", False, "a=1"),
        ("a=1; Expires=soon; Max-Age=x", "/d/", False, "a=1"),
        ("a=\0\nb=" + "x" * 5000, "/d/", False, ""),
    ],
    ids=range(11),
)
def test_cookie_rules(lines, target, secure, sent):
    jar = Jar()
    jar.store(lines, "/d/page?q=/x/")
    assert join_pairs(jar.pairs(target, secure)) == sent


@pytest.mark.parametrize("size", [1, 3000])
def test_a_jar_is_bounded_and_keeps_the_newest(size):
    jar = Jar()
    for n in range(200):
        jar.store(f"c{n}={'x' * size}", "/")
    pairs = jar.pairs("/", False)
    assert len(pairs) <= MAX_COOKIES and len(join_pairs(pairs)) <= MAX_JAR_BYTES and pairs[-1][0] == "c199"


def test_cookies_stay_with_their_host(tmp_path, monkeypatch):
    resolve_to(monkeypatch, "127.0.0.1")
    with Site(page(b"", "Set-Cookie: s=1; Domain=site.test")) as site:
        captures = fetch_all(tmp_path, [site.named(host) + "/" for host in ("site.test", "site.test", "a.site.test")])
    assert [request.headers.get("cookie") for request in site.requests] == [None, "s=1", None]
    assert b"Cookie: s=1" in captures[1].request_head


@pytest.mark.parametrize("transport", ["fast", "httpx"])
def test_credentials_reach_their_origin_and_nothing_else(tmp_path, transport):
    def echo(request):
        return page(
            b"",
            "Set-Cookie: session=fresh-session;\r\n Path=/; folded-secret",
            "Set-Cookie: pin=4711zz",
            "X-Key: k9z",
            f"X-Echo: {' '.join(request.headers.get(name, '') for name in ('authorization', 'x-token', 'cookie'))}",
            "Location: /next;fresh-session?t=tok%2Fen-value",
        )

    login = Credentials(
        headers=(("X-Token", "Bearer tok/en-value"), ("X-Key", "k9z"), ("user-agent", "mine")),
        cookies="session=first-session; other=other-cookie",
        username="ann",
        password="pässword",
    )
    basic = base64.b64encode("ann:pässword".encode()).decode()
    with Site(echo) as site, Site(page()) as other:
        urls = [site.origin + "/", site.origin + "/", other.origin + "/"]
        captures = fetch_all(tmp_path, urls, origins={site.origin: login}, transport=transport)
    first, second = (request.headers for request in site.requests)
    assert (first["authorization"], first["x-key"], first["user-agent"]) == (f"Basic {basic}", "k9z", "mine")
    assert first["cookie"] == "session=first-session; other=other-cookie"
    assert second["cookie"] == "session=fresh-session; pin=4711zz; other=other-cookie"
    assert set(other.requests[0].headers) == {"host", "user-agent", "accept", "accept-encoding"}
    for secret in (
        basic,
        "en-value",
        "k9z",
        "first-session",
        "fresh-session",
        "other-cookie",
        "4711zz",
        "folded-secret",
    ):
        assert secret not in repr(captures)
    assert "set-cookie" in captures[0].headers and captures[0].headers["location"] == "/next;REMOVED?t=REMOVED"
