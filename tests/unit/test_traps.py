"""Traps are stopped and honest sites are not."""

import itertools
import random
from collections import deque

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xxhash import xxh64_intdigest

from dispatcher.frontier.traps import Patterns, Verdict, listing, observe, pattern_of, verdict

SITE = "https://a.test"


def fetch(patterns, target, content, soft_error=False):
    """Fetches the page unless it is stopped. Gives the verdict that it met."""
    met = verdict(patterns, SITE + target)
    if met is not Verdict.STOPPED:
        observe(patterns, SITE + target, xxh64_intdigest(str(content).encode()), soft_error)
    return met


def fetches_until_stopped(patterns, pages):
    return next((n for n, page in enumerate(pages) if fetch(patterns, *page) is Verdict.STOPPED), None)


@pytest.mark.parametrize(
    ("target", "pattern"),
    [
        ("/", "/"),
        ("/calendar/2031/7?view=month", "/calendar/{n}/{n}?view=*"),
        ("/events/2031-07-01/", "/events/{date}/"),
        ("/blog/why-we-moved-house.html", "/blog/*.html"),
        ("/blog/why-we-moved-house/comments/3", "/blog/*/comments/{n}"),
        ("/s/9f8e7d6c/about", "/s/*/*"),
        ("/shop.php?size=9&colour=red", "/shop.php?colour=*&size=*"),
        ("/shop?size=9&colour=red&brand=x", "/shop?*&*&*"),
        ("/a/b?x=1&PHPSESSID=abc", "/**?PHPSESSID=*"),
        ("/a/b;jsessionid=abc?x=1", "/**?jsessionid=*"),
        ("/a/b/c/d/e/f/g/h", "/a/b/c/*/*/**/*"),
        ("/list?20310701", "/list?*"),
    ],
)
def test_patterns_are_readable(target, pattern):
    assert pattern_of(SITE + target) == pattern


def test_a_calendar_is_put_last_and_stopped_after_its_events():
    patterns = Patterns()
    events = {3, 4, 20, 90, 200}
    months = ((f"/calendar/{2027 + n // 12}/{n % 12}", n if n in events else "empty") for n in range(2000))
    met = [fetch(patterns, *month) for month in months]
    assert met.index(Verdict.SUSPECT) < 100
    assert max(events) < met.index(Verdict.STOPPED) < 600
    assert [row[:2] for row in listing(patterns)] == [("/calendar/{n}/{n}", Verdict.STOPPED)]
    assert verdict(patterns, SITE + "/news/2027/1") is verdict(patterns, SITE + "/calendar/1/2.png") is Verdict.FINE


def test_soft_errors_count_though_each_differs():
    pages = ((f"/wiki/Page_{n}", n, True) for n in range(5000))
    assert fetches_until_stopped(Patterns(), pages) == 2000


@pytest.mark.parametrize("form", ["?PHPSESSID={}", ";jsessionid={}", "?visit={}", "?lang=en&t={}"])
def test_a_crawl_through_session_ids_ends_with_every_real_page(form):
    rng, patterns = random.Random(1), Patterns()
    names = ["".join(rng.choices("abcdefgh", k=9)) for _ in range(300)]
    queue, last, seen, fetches = deque([0]), deque(), set(), 0
    while queue or last:
        was_last = not queue
        page = (queue or last).popleft()
        target = f"/{names[page]}.php{form.format(rng.getrandbits(64))}"
        if not was_last and verdict(patterns, SITE + target) is Verdict.SUSPECT:
            last.append(page)
        elif fetch(patterns, target, page) is not Verdict.STOPPED:
            seen.add(page)
            fetches += 1
            assert fetches < 8000
            queue.extend(link for link in (0, page // 2, 2 * page + 1, 2 * page + 2) if link < 300)
    assert len(seen) == 300


def test_a_stopped_session_pattern_lets_unseen_pages_through():
    patterns = Patterns()
    assert fetches_until_stopped(patterns, ((f"/index.php?page={n % 20}&sid={n}", n % 20) for n in range(2000)))
    assert verdict(patterns, SITE + "/index.php?page=21&sid=1") is Verdict.FINE
    assert verdict(patterns, SITE + "/style.css?sid=1") is Verdict.FINE


def test_facets_in_any_order_are_stopped_and_products_are_not():
    rng, patterns = random.Random(1), Patterns()
    keys = ["colour", "size", "brand", "price", "fit", "style", "fabric", "rating"]
    met = []
    for n in range(3000):
        query = "&".join(f"{key}={rng.randrange(9)}" for key in rng.sample(keys, rng.randint(3, 6)))
        met.append(fetch(patterns, f"/shop?{query}", f"list {rng.randrange(40)}"))
        assert fetch(patterns, f"/product?id={n}&ref=a&lang=en", n) is Verdict.FINE
    assert met.index(Verdict.STOPPED) < 1500


def test_an_honest_catalogue_survives_duplicates_and_sold_out_runs():
    rng, patterns = random.Random(1), Patterns()
    sold_out = {*range(1500), *range(4000, 14_000), *range(20_000, 23_000)}
    met = []
    for n in range(30_000):
        met.append(fetch(patterns, f"/item?id={n}", "sold out" if n in sold_out else n - (rng.random() < 0.5)))
    assert Verdict.STOPPED not in met
    assert met[13_999] is Verdict.SUSPECT and set(met[14_100:20_000]) == {Verdict.FINE}
    assert listing(patterns) == [] and not patterns.flagged


def test_a_trap_is_found_among_endless_patterns_in_bounded_space():
    patterns = Patterns()
    folders = ("".join(letters) for letters in itertools.product("abcdefgh", repeat=4))
    for n, folder in enumerate(folders):
        fetch(patterns, f"/{folder * 6}/{folder * 6}/page?{folder * 5}=1", folder)
        if n % 4 == 0:
            fetch(patterns, f"/calendar/{n}", "empty")
    assert verdict(patterns, SITE + "/calendar/9") is Verdict.STOPPED
    assert len(msgspec.msgpack.encode(patterns)) < 7500


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.text("/?&;=.-%a1Z", max_size=700), st.integers(-(2**63), 2**64)), max_size=8))
def test_any_url_has_a_short_pattern_and_survives_the_store(pages):
    patterns = Patterns()
    for target, sketch in pages:
        observe(patterns, f"{SITE}/{target}", sketch, True)
        assert len(pattern_of(f"{SITE}/{target}")) < 160
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(patterns), type=Patterns) == patterns
