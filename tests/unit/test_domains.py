"""What a domain is, and where it lies in the hash space."""

from pathlib import Path

import pytest

from crawler.base.domains import Suffixes, point_of
from crawler.base.urls import canonical, host_of

CASES = Path(__file__).resolve().parents[3] / "shared/conformance/publicsuffix/tests.txt"
SUFFIXES = Suffixes.shipped()


def host(name):
    return host_of(canonical(f"http://{name}/"))


@pytest.mark.parametrize(
    ("name", "domain"),
    [
        ("WWW.Example.ORG.", "example.org"),
        ("a.b.example.co.uk", "example.co.uk"),
        ("docs.someone.github.io", "someone.github.io"),
        ("www.bücher.de", "xn--bcher-kva.de"),
        ("co.uk", "co.uk"),
        ("localhost", "localhost"),
        ("0x7f.1", "127.0.0.1"),
        ("[2001:DB8:0::1]", "[2001:db8::1]"),
        (".", "."),
    ],
)
def test_domain(name, domain):
    assert SUFFIXES.domain_of(host(name)) == domain


def test_a_point_is_the_md5_of_the_domain():
    assert point_of("example.com").hex() == "5ababd603b22780302dd8d83498e5172"


@pytest.mark.skipif(not CASES.exists(), reason="the public test suites are not here")
def test_the_public_suffix_cases():
    """Where the suite says null, there is no registrable domain, so the name is its own."""
    cases = [line.split() for line in CASES.read_text(encoding="utf-8").splitlines() if line and line[:2] != "//"]
    assert len(cases) == 78
    for name, expected in cases:
        assert SUFFIXES.domain_of(host(name)) == host(name if expected == "null" else expected), name
