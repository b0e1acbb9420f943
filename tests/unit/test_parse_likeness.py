"""Fingerprints, sketches and the guesses about a page."""

import calendar
import random
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.base.kinds import PageType
from tests.unit.test_parse_reading import read, seeded

TEMPLATE = "<nav>" + "<p>We ship anywhere, and answer every letter.</p>" * 100 + "</nav><img src=/logo.png>"


def page(content, path="/d/p"):
    return read(f"<title>Shop</title>{TEMPLATE}{content}<footer>© 2027</footer>", path=path)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<script nonce=a>t=1</script><!-- 1 -->", "<script nonce=b>t=2</script>\n<script></script><!-- 2 -->"),
        ("<input type=hidden value=a><a href=/x?t=1>x</a>", "<input type=hidden value=b><a href=/x?t=2>x</a>"),
        ("Served 2027-01-04T09:59:07.123Z.", "Served 2027-02-11T10:00:00.9Z."),
        ("Now Mon, 04 Jan 2027 11:57:21 GMT", "Now Tue, 02 Feb 2027 01:02:03 GMT"),
        ("Now Mon Jan  4 11:57:21 2027", "Now Tue Feb 16 01:02:03 2027"),
        ("It is Monday, January 4th, 2027, 9:05 am", "It is Friday, May 21st, 2027, 11:15 pm"),
        ("4.1.2027, 5 minutes ago", "14.12.2027, 1 hour ago"),
        ("Made in 0.023 seconds at 1799063841.25", "Made in 0.1042 seconds at 1799063999.7"),
        ("Request a3f9c2d1 done", "Request 77b01e9f done"),
        ("Key dGhp-cyB3Yx_Mg9aQzLk2Pw==", "Key Zk8qLm2Xv_0Rt5Yb-7NcWq=="),
    ],
)
def test_what_rotates_is_no_change(one, other):
    assert page(one).fingerprint == page(other).fingerprint


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("In stock", "Sold out"),
        ("$19.99", "$18.99"),
        ("12 comments", "13 comments"),
        ("1234567890 views", "1234567891 views"),
        ("Version 3.11.2", "Version 3.11.3"),
        ("Founded in 1999", "Founded in 1998"),
        ("word12 word345", "word21 word345"),
        ("See /docs/Widget-Pro-X200-manual", "See /docs/Widget-Pro-X300-manual"),
        ("<table><td>Widget<td>1299<td>Available<td>7</table>", "<table><td>Widget<td>1199<td>Available<td>7</table>"),
    ],
)
def test_words_prices_and_counts_are_changes(one, other):
    assert page(one).fingerprint != page(other).fingerprint


def test_a_page_without_words_changes_with_its_images_and_links():
    bodies = ["<img src=/1.png>", "<img src=/2.png>", "<a href=/1></a>", "<a href=/2></a>"]
    assert len({read(body).fingerprint for body in bodies}) == 4


def test_random_tokens_are_no_change():
    rng = random.Random(1)
    for token in (lambda: rng.randbytes(16).hex(), lambda: uuid.UUID(bytes=rng.randbytes(16))):
        assert len({page(f"<p>Trace: {token()}.").fingerprint for _ in range(200)}) == 1


def test_empty_calendar_pages_are_alike_and_one_with_an_event_is_not():
    months = [(year, month) for year in (1987, 2027, 3050) for month in range(1, 13)]
    grid = calendar.HTMLCalendar().formatmonth
    sketches = {
        page(f"{grid(y, m)}<a href=?m={m - 1}>{calendar.month_name[m - 1 or 12]}</a>", f"/c?y={y}&m={m}").sketch
        for y, m in months
    }
    assert len(sketches) == 1
    assert page(grid(2027, 1) + "Spring fair").sketch not in sketches
    for heading in ("Events for {}-{:02}", "{}年{}月", "Calendar {} / {}", "Page {}{}"):
        assert len({page(f"<h1>{heading.format(y, m)}</h1>Nothing on").sketch for y, m in months}) == 1


def test_sessions_facets_and_echoes_are_alike():
    def one(pages):
        return len({page(content, path).sketch for content, path in pages}) == 1

    assert one((f"<a href=/x?sid={s}>x</a> Session {s}", f"/p?sid={s}") for s in ("kqzwxy", "ab12cd", "9f8e7d6c5b4a"))
    assert one((f"Filters: {a}, {b}", f"/p?{a}=1&{b}=1") for a, b in (("red", "large"), ("large", "red")))
    assert one((f"Sorry, http://a.test{path} has moved away", path) for path in ("/old/hat", "/b12?x=y"))
    assert one((f"<h1>Not found</h1>We have no {name}", f"/p/{name}") for name in ("hat", "boot9"))
    assert one((f"No results for “{q}”", "/s?q=" + q.replace(" ", "+")) for q in ("red hat", "Boots"))


@pytest.mark.parametrize("item", ["<h1>Product {n}</h1>", "<p>Part AB{n}", "<p>${n}.99", "<img src=/i/{n}.jpg>"])
def test_a_catalogue_that_differs_in_numbers_is_not_alike(item):
    assert len({page(item.format(n=n), f"/item/{n}").sketch for n in range(100, 300)}) == 200


@seeded
@given(st.lists(st.sampled_from(["oak", "pine", "steel", "chair", "desk", "стол", "椅子"]), min_size=1, max_size=4))
def test_a_catalogue_that_differs_in_one_word_is_not_alike(words):
    def product(words):
        return page(f"<a href=/x>{' '.join(words)}</a>", "/p/" + "-".join(filter(str.isascii, words))).sketch

    assert product(words) != product([*words[1:], "lamp"])


@pytest.mark.parametrize(
    ("body", "missing"),
    [
        ("<title>Page not found | Shop</title>" + TEMPLATE, True),
        ("<title>Shop - 404</title>", True),
        ("<h1>Sorry, we couldn't find that page.</h1>" + TEMPLATE, True),
        ("<h1>404 Not Found</h1>" + TEMPLATE * 3, True),
        ("<title>Seite nicht gefunden</title>", True),
        ("<title>ページが見つかりません</title>" + TEMPLATE, True),
        ("<p>Sorry, the page /a/b that you asked for does not exist. Try the search box instead.", True),
        ("<title>Fixing command not found in bash</title>" + TEMPLATE, False),
        ("<title>Fixing command not found in bash</title>", False),
        ("<title>Peugeot 404</title>", False),
        ("<h1>Errors</h1>" + TEMPLATE + "The page was not found.", False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_soft_errors(body, missing):
    found = read(body)
    assert (found.soft_error, found.page_type is PageType.ERROR) == (missing, missing)


def test_item_404_of_a_catalogue_is_no_error():
    assert not read("<title>Item - 404</title>" + TEMPLATE, path="/item/404").soft_error


def test_pages_that_need_script():
    shell = "<title>App</title><div id=root></div><script src=/app.js></script>"
    assert read(shell).needs_script
    assert read(shell + "<noscript>Enable JavaScript</noscript>" + "<a href=/x>Some menu entry</a>" * 4).needs_script
    assert not read(shell + TEMPLATE).needs_script
    assert not read("<script type=application/ld+json>{}</script>").needs_script
    assert read(shell + "<script>id=1</script>").sketch != read(shell + "<script>id=2</script>").sketch


def test_page_types():
    links = "".join(f"<a href=/{n}>Story</a>" for n in range(30))
    assert [read(links, path=path).page_type for path in ("/", "/en/index.html")] == [PageType.HOME] * 2
    assert read(links).page_type is read(TEMPLATE, path="/tag/hats/").page_type is PageType.LISTING
    assert read(links + TEMPLATE).page_type is PageType.ARTICLE
    assert read("<meta property=og:type content=article>" + links).page_type is PageType.ARTICLE
    pdf, image = read("%PDF", "application/pdf"), read("", "image/png")
    assert (pdf.page_type, image.page_type, pdf.sketch) == (PageType.DOCUMENT, PageType.ASSET, 0)
