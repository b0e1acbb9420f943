"""What must hold for any bytes given to a parser. The property tests call these checks, and so does atheris:

pip install atheris && python -m tests.fuzz -max_total_time=180
"""

import contextlib
import sys
import tempfile

try:
    import atheris
except ImportError:
    atheris = None

with atheris.instrument_imports(["crawler", "dispatcher"]) if __name__ == "__main__" else contextlib.nullcontext():
    from crawler.base.errors import UserError
    from crawler.base.kinds import Kind
    from crawler.base.urls import canonical
    from crawler.parse.dates import http_date
    from crawler.parse.reading import extract_text, interpret
    from crawler.parse.robots import Robots
    from dispatcher.cli.seedfile import Seed, read_seeds

URL = "http://a.test/d/p?q=1"
TYPES = ["text/html", "", "text/html;charset=gbk", "application/xhtml+xml", "text/css", "text/javascript"]
TYPES += ["text/xml", "text/plain", "image/svg+xml"]
HEADERS = ["x", "x", "location", "refresh", "x-robots-tag", "last-modified", "content-type"]
CODINGS = ["", "", "", "", "gzip", "deflate", "br", "zstd"]


def check_response(data):
    """The first three bytes choose the type, coding, kind and one more header."""
    (a, b, c), body = data[:3].ljust(3, b"\0"), data[3:]
    headers = {"content-type": TYPES[a % len(TYPES)], "content-encoding": CODINGS[b % 8]}
    headers[HEADERS[c % len(HEADERS)]] = body[:80].decode("latin-1")
    found = interpret(URL, 302 if "location" in headers else 200, headers, body, kind=Kind(b // 8 % 4), max_links=20)
    assert found.note != "could not be parsed"
    links = found.pages + found.requisites + found.sitemaps + found.feeds
    assert len(set(links)) == len(links) <= 20 and URL not in links
    assert all(canonical(link) == link for link in [*links, found.redirect or URL])
    assert set(found.dates) <= set(links)
    assert 0 <= found.fingerprint < 1 << 64 and 0 <= found.sketch < 1 << 64
    for text in extract_text(URL, headers, body):
        text.encode()
    assert (moment := http_date(body.decode("latin-1"))) is None or abs(moment) < 1e12


def check_robots(data):
    robots = Robots.parse(data, "orbweave")
    again = Robots.unpack(robots.pack())
    assert again.pack() == robots.pack() and robots.delay_s >= 0 and robots.allows("http://a.test/robots.txt")
    url = canonical("http://a.test/" + data[-12:].decode("latin-1"))
    assert not isinstance(url, str) or again.allows(url) == robots.allows(url)


def check_seeds(data):
    with tempfile.NamedTemporaryFile() as file, contextlib.suppress(UserError):
        file.write(data)
        file.flush()
        for seed in read_seeds(file.name):
            assert canonical(seed.url) == seed.url if isinstance(seed, Seed) else seed.line > 0 and seed.reason


def check_any(data):
    if data:
        (check_robots, check_seeds, check_response, check_response)[data[0] % 4](data[1:])


if __name__ == "__main__":
    atheris.Setup(sys.argv, check_any)
    atheris.Fuzz()
