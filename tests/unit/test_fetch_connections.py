"""The guard, names, TLS, HTTP/2 and proxies. Addresses off loopback are only ever judged, never connected to."""

import errno
import os
import socket
import tempfile
import time

import pytest

from crawler.base.capture import Fault
from crawler.base.errors import UserError
from crawler.base.settings import CrawlSettings
from crawler.fetch import dialer, names
from crawler.fetch.failures import FetchError
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.guard import Guard
from tests.unit.fetch_servers import (
    Http2Site,
    HttpProxy,
    Last,
    Site,
    SocksProxy,
    fetch_all,
    make_certificate,
    page,
    resolve_to,
    run,
)

BODY = bytes(range(256)) * 400


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(autouse=True)
def looked_up(monkeypatch, tmp_path_factory):
    # One stranger in place of the system's certificates, which are slow to read.
    monkeypatch.setenv("SSL_CERT_FILE", make_certificate(tmp_path_factory.mktemp("system"))[0])
    return resolve_to(monkeypatch, "127.0.0.1")


@pytest.fixture
def deaf():
    """A port of ours that refuses connections."""
    with socket.socket() as sock:
        sock.bind(("127.0.0.2", 0))
        yield sock


PRIVATE = """0.0.0.0 127.9.9.9 10.0.0.1 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 198.19.0.1 224.0.0.1
255.255.255.255 :: ::1 fe80::1%lo fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1
2002:a00:1:: 2001::1 2001:db8::1 ::ffff:0:a00:1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_the_guard_refuses_and_names_the_flag_that_opens(address):
    with pytest.raises(FetchError) as caught:
        Guard([]).allowed("a.test", 80, [address])
    failure = caught.value.failure
    assert (failure.fault, failure.reason) == (Fault.REFUSED, "private address") and address in failure.detail
    assert Guard([failure.detail.split("--allow-net ")[1].split()[0]]).allowed("a.test", 80, [address]) == [address]


def test_the_guard_passes_the_public_addresses_of_a_name():
    public = ["11.0.0.1", "172.32.0.1", "2600::1", "::ffff:11.0.0.1", "64:ff9b::b00:1", "2002:b00:1::"]
    assert Guard([]).allowed("a.test", 80, ["10.0.0.1", *public]) == public


def test_only_the_opened_host_and_port_get_through(tmp_path):
    with Site(page()) as site, Site(page()) as other:
        urls = [site.origin + "/", other.origin + "/", site.named() + "/"]
        opened, *refused = fetch_all(tmp_path, urls, allow_net=(), opened=[("127.0.0.1", site.port)])
    assert opened.status == 200 and [failure.reason for failure in refused] == ["private address"] * 2
    assert (site.connections, other.connections) == (1, 0)


def test_a_name_is_looked_up_once_and_as_it_is_spelt(tmp_path, looked_up):
    async def test(fetcher):
        assert await fetcher.resolve(origin) == "127.0.0.1" and site.connections == 0
        return [(await fetcher.fetch(origin + "/")).status for _ in range(2)]

    with Site(Last(page())) as site:
        origin = site.named("img_1.xn--n3h.test")
        assert run(tmp_path, test) == [200, 200]
    assert looked_up == [b"img_1.xn--n3h.test"] and site.requests[0].headers["host"] == origin[7:]


@pytest.mark.parametrize(
    ("code", "fault"),
    [(socket.EAI_NONAME, Fault.NO_NAME), (socket.EAI_AGAIN, Fault.UNREACHABLE), (None, Fault.UNREACHABLE)],
)
def test_resolver_failures(tmp_path, monkeypatch, code, fault):
    def getaddrinfo(*_, **__):
        time.sleep(0 if code else 1)
        raise socket.gaierror(code, "")

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(names, "LOOKUP_S", 5 if code else 0.05)
    assert fetch_all(tmp_path, ["http://site.test/"])[0].fault is fault


@pytest.mark.parametrize("place", ["resolver", "socket", "spool"])
def test_a_lack_of_descriptors_is_passing(tmp_path, monkeypatch, place):
    def fail(error):
        def call(*_, **__):
            raise error

        return call

    lack = fail(OSError(errno.EMFILE, "Too many open files"))
    if place == "resolver":
        monkeypatch.setattr(socket, "getaddrinfo", fail(socket.gaierror(socket.EAI_NONAME, "")))
    monkeypatch.setattr(
        *{"resolver": (os, "pipe"), "socket": (dialer, "connect"), "spool": (tempfile, "TemporaryFile")}[place], lack
    )
    with Site(page(bytes(2**21))) as site:
        [failure] = fetch_all(tmp_path, [site.named() + "/"])
    assert (failure.fault, failure.reason) == (Fault.UNREACHABLE, "out of file descriptors")


def test_a_dead_address_is_passed_over_and_remembered(tmp_path, monkeypatch, deaf):
    async def test(fetcher):
        refused = await fetcher.fetch(f"http://127.0.0.2:{site.port}/")
        assert (refused.fault, refused.reason) == (Fault.UNREACHABLE, "connection refused")
        return (await fetcher.fetch(site.named() + "/")).address, await fetcher.resolve(site.named())

    resolve_to(monkeypatch, "127.0.0.2", "127.0.0.1")
    with Site(page(), port=deaf.getsockname()[1]) as site:
        assert run(tmp_path, test) == ("127.0.0.1", "127.0.0.1")


def test_a_silent_address_is_passed_over(tmp_path, monkeypatch, deaf):
    resolve_to(monkeypatch, "127.0.0.2", "127.0.0.1")
    monkeypatch.setattr(dialer, "STAGGER_S", 0.02)
    deaf.listen(0)
    with socket.socket() as filler, Site(page(), port=deaf.getsockname()[1]) as site:
        filler.connect(deaf.getsockname())  # with its backlog full, it drops what comes next
        assert fetch_all(tmp_path, [site.named() + "/"])[0].address == "127.0.0.1"
        [failure] = fetch_all(tmp_path, [f"http://127.0.0.2:{site.port}/"], timeout=0.1)
    assert (failure.fault, failure.reason) == (Fault.UNREACHABLE, "connecting timed out")


@pytest.mark.parametrize(("preferred", "used"), [("127.0.0.2", "127.0.0.2"), ("127.0.0.3", "127.0.0.1")])
def test_an_address_is_preferred_only_if_the_name_has_it(tmp_path, monkeypatch, preferred, used):
    resolve_to(monkeypatch, "127.0.0.1", "127.0.0.2")
    with Site(page()) as site, Site(page(), address="127.0.0.2", port=site.port):
        assert fetch_all(tmp_path, [site.named() + "/"], {"address": preferred})[0].address == used


def test_ipv6(tmp_path):
    try:
        site = Site(page(), address="::1")
    except OSError:
        pytest.skip("no IPv6 loopback")
    with site:
        assert fetch_all(tmp_path, [site.origin + "/"], allow_net=("::1/128",))[0].address == "::1"
    assert site.requests[0].headers["host"] == f"[::1]:{site.port}"


@pytest.mark.parametrize("transport", ["fast", "httpx"])
def test_tls_is_verified_for_each_name(tmp_path, certificate, transport):
    with Site(page(BODY), certificate) as site:
        urls = [site.named(host) + "/" for host in ("site.test", "site.test", "site.test.", "127.0.0.1", "other.test")]
        *captures, wrong_name = fetch_all(tmp_path, urls, ca_file=certificate[0], transport=transport)
        assert site.server_names == ["site.test", "site.test", None, "other.test"]
        [untrusted] = fetch_all(tmp_path, urls[:1], transport=transport)
    assert [capture.body for capture in captures] == [BODY] * 4
    assert {(f.fault, f.reason) for f in (wrong_name, untrusted)} == {(Fault.REFUSED, "certificate refused")}


class PoliteSite(Site):
    def handle(self, sock):
        super().handle(sock)
        sock.unwrap()


@pytest.mark.parametrize("kind", [Site, PoliteSite])
def test_tls_may_end_with_or_without_notice(tmp_path, certificate, kind):
    with kind(Last(b"HTTP/1.0 200 OK\r\n\r\n" + BODY), certificate) as site:
        captures = fetch_all(tmp_path, [site.origin + "/"] * 3, ca_file=certificate[0])
    assert [(c.body, c.truncated) for c in captures] == [(BODY, "")] * 3


def test_a_silent_handshake_is_unreachable(tmp_path, deaf):
    deaf.listen()
    [failure] = fetch_all(tmp_path, [f"https://127.0.0.2:{deaf.getsockname()[1]}/"], timeout=0.1)
    assert (failure.fault, failure.reason) == (Fault.UNREACHABLE, "connecting timed out")


def test_a_ca_file_as_an_editor_saves_it(tmp_path, certificate):
    with open(certificate[0]) as file:
        (tmp_path / "ca.pem").write_text(file.read() + "# Zürich\n", "utf-8-sig", newline="\r\n")
    with Site(page(), certificate) as site:
        assert fetch_all(tmp_path, [site.origin + "/"], ca_file=str(tmp_path / "ca.pem"))[0].status == 200


@pytest.mark.parametrize(
    "setting",
    [
        {"ca_file": __file__},
        {"ca_file": __file__ + ".missing"},
        {"proxy": "http://u:hunter2@:1"},
        {"proxy": "http://u:hunter2/x@proxy.test"},
        {"proxy": "socks5://u:hunter2@proxy.test:99999"},
    ],
)
def test_a_bad_setting_is_named(tmp_path, setting):
    with pytest.raises(UserError, match=next(iter(setting))) as caught:
        Fetcher(CrawlSettings(**setting), {}, tmp_path)
    assert "hunter2" not in str(caught.value)


def test_http2(tmp_path, certificate):
    targets = ["/a|b", "/last", "/reset", "/"]
    with Http2Site(b"hello", certificate) as site, Site(page(), certificate) as old:
        urls = [*(site.named() + target for target in targets), old.origin + "/"]
        first, last, reset, after, http1 = fetch_all(tmp_path, urls, ca_file=certificate[0], http2=True)
    assert first.response_head == b"HTTP/1.1 200 OK\r\nset-cookie: a=1\r\nx: y\r\n\r\n"
    assert [(c.body, c.truncated) for c in (first, last, after)] == [(b"hello", "")] * 3
    assert (reset.truncated, http1.body, site.connections) == ("disconnect", b"ok", 3)
    assert [request[":path"] for request in site.requests] == targets
    assert (site.requests[1][":authority"], site.requests[1]["cookie"]) == (site.named()[8:], "a=1")


@pytest.mark.parametrize("transport", ["fast", "httpx"])
@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("scheme", ["http", "https", "socks5h"])
def test_a_proxy_is_given_the_checked_address(tmp_path, certificate, scheme, secure, transport):
    kind = SocksProxy if scheme == "socks5h" else HttpProxy
    with (
        Site(page(BODY, "X Y: odd"), certificate if secure else None) as site,
        kind(site, certificate if scheme == "https" else None) as proxy,
    ):
        settings = {"proxy": f"{scheme}://u:p%40ss@127.0.0.1:{proxy.port}", "ca_file": certificate[0]}
        captures = fetch_all(tmp_path, [site.named() + "/"] * 2, transport=transport, **settings)
        [refused] = fetch_all(tmp_path, [site.named() + "/"], allow_net=(), **settings)
    assert [capture.body for capture in captures] == [BODY] * 2
    assert proxy.asked == [f"127.0.0.1:{site.port}"] and refused.reason == "private address"
    assert proxy.logins == [b"\1\1u\4p@ss" if kind is SocksProxy else "Basic dTpwQHNz"]
    assert site.requests[0].headers["host"] == f"site.test:{site.port}" and site.server_names == ["site.test"] * secure
    assert b"dTpwQHNz" not in captures[0].request_head + site.requests[0].head


@pytest.mark.parametrize("kind", [HttpProxy, SocksProxy])
def test_a_proxy_is_given_an_ipv6_address(tmp_path, kind):
    with Site(page()) as site, kind(site) as proxy:
        url = proxy.origin.replace("http", "socks5") if kind is SocksProxy else proxy.origin
        assert fetch_all(tmp_path, [f"http://[::1]:{site.port}/"], proxy=url, allow_net=("::1/128",))[0].body == b"ok"
    assert proxy.asked == [f"[::1]:{site.port}"]


def test_trouble_with_a_proxy_is_not_the_site_s(tmp_path, deaf, certificate):
    with (
        Site(page()) as site,
        HttpProxy(site, refusal=407) as locked,
        HttpProxy(site, refusal=403) as strict,
        SocksProxy(site, refusal=5) as socks,
        HttpProxy(site, certificate) as untrusted,
    ):
        for proxy, reason in [
            (f"http://127.0.0.2:{deaf.getsockname()[1]}", "proxy unreachable"),
            (untrusted.origin, "proxy unreachable"),
            (locked.origin, "proxy refused the login"),
            (strict.origin, "proxy gave no tunnel"),
            (f"socks5://127.0.0.1:{socks.port}", "proxy gave no tunnel"),
        ]:
            [failure] = fetch_all(tmp_path, [site.origin + "/"], proxy=proxy)
            assert (failure.fault, failure.reason) == (Fault.UNREACHABLE, reason)
    assert site.connections == 0


@pytest.mark.parametrize("transport", ["fast", "httpx"])
def test_proxy_variables_are_not_used(tmp_path, monkeypatch, transport):
    with Site(page()) as site, HttpProxy(site) as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        assert fetch_all(tmp_path, [site.named() + "/"], transport=transport)[0].status == 200
    assert proxy.connections == 0
