"""A store's pages in the order of their URLs, each revisit with its original's content."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from crawler.pages import render
from crawler.pages.reader import Damaged
from crawler.pages.render import Page
from crawler.pages.store import Store, Version, current

_REMOTE_THREADS = 8
_MEDIA = ("image/", "audio/", "video/", "font/")  # assets that need not be read to know it


def _histories(store: Store, domain: str) -> Iterator[list[Version]]:
    for history in store.histories(domain):
        yield [each for each in history if not render.is_robots(each.entry.url, each.entry.purpose)]


def standing(store: Store, domain: str = "", at: str = "") -> Iterator[Version]:
    """The version of each page that existed at the WARC date `at`, or does now."""
    for history in _histories(store, domain):
        if not (version := current(history, at)):
            continue
        if not version.content or (render.exists(version.status) and not version.content.mime.startswith(_MEDIA)):
            yield version


def every(store: Store, domain: str = "", at: str = "") -> Iterator[Version]:
    return (each for history in _histories(store, domain) for each in history if not at or each.entry.date <= at)


def pages(store: Store, versions: Iterable[Version], fault: Callable[[str], None]) -> Iterator[Page]:
    """One that cannot be read is told to `fault`, and the rest go on."""

    def load(version: Version) -> Page | str:
        if version.content is None:
            return f"{version.entry.url}: the response of {version.entry.refers_to} is in none of these files"
        try:
            page = Page.of(store.record(version.content))
        except Damaged as error:
            return f"{version.entry.url}: {error}"
        page.date = version.entry.date
        return page

    with ThreadPoolExecutor(_REMOTE_THREADS) as threads:
        loaded = render.in_order(threads, load, versions, 2 * _REMOTE_THREADS) if store.remote else map(load, versions)
        for page in loaded:
            if isinstance(page, str):
                fault(page)
            else:
                yield page
