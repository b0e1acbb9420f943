"""Which links are followed. The seeds' folders are stored so that any `scope` can be judged from them."""

import re

from crawler.base.kinds import Kind
from crawler.base.settings import CrawlSettings
from dispatcher.frontier.origins import Site
from dispatcher.store import keys, records
from dispatcher.store.store import Store

OUT_OF_SCOPE, EXCLUDED, NOT_INCLUDED = "out of scope", "matches --exclude", "matches no --include"
TOO_DEEP, NO_REQUISITES, NO_SITEMAPS = "beyond --max-depth", "requisites are off", "sitemaps are off"
TOO_MANY_HOPS, TOO_MANY_REDIRECTS = "too many requisites or sitemaps in a row", "over 10 redirects in a row"
TOO_OLD, DOMAIN_FULL = "older than --max-age", "over --max-pages-per-domain"
MAX_HOPS, MAX_REDIRECTS = 8, 10
WITHHELD = {
    **dict.fromkeys((OUT_OF_SCOPE, EXCLUDED, NOT_INCLUDED), records.BY_SCOPE),
    **dict.fromkeys((NO_REQUISITES, NO_SITEMAPS), records.BY_KIND),
    TOO_DEEP: records.BY_DEPTH,
    TOO_OLD: records.BY_AGE,
    DOMAIN_FULL: records.BY_LIMIT,
}
_WIDTH = ("prefix", "host", "domain", "all")
_FILTERS = "scope include exclude requisites sitemaps types max_depth max_age max_pages_per_domain"


def root_of(url: str) -> str:
    path = url.partition("?")[0]
    return path[: path.rindex("/") + 1]


def filters(settings: CrawlSettings) -> dict[str, object]:
    return {name: getattr(settings, name) for name in _FILTERS.split()}


def widened(old: CrawlSettings, new: CrawlSettings) -> int:
    """The reasons for withholding links that may no longer hold."""

    def raised(before: float | None, after: float | None) -> bool:
        return before is not None and (after is None or after > before)

    def opened(before: tuple[str, ...], after: tuple[str, ...]) -> bool:
        return bool(before) and (not after or not set(after) <= set(before))

    scope = _WIDTH.index(new.scope) > _WIDTH.index(old.scope) or opened(old.include, new.include)
    return (
        records.BY_SCOPE * (scope or not set(old.exclude) <= set(new.exclude))
        | records.BY_KIND * (new.requisites > old.requisites or new.sitemaps > old.sitemaps)
        | records.BY_KIND * opened(old.types, new.types)
        | records.BY_DEPTH * raised(old.max_depth, new.max_depth)
        | records.BY_AGE * raised(old.max_age, new.max_age)
        | records.BY_LIMIT * raised(old.max_pages_per_domain, new.max_pages_per_domain)
    )


class Scope:
    def __init__(self, store: Store, settings: CrawlSettings) -> None:
        self._store = store
        self._known: dict[str, bool] = {}
        self.configure(settings)

    def configure(self, settings: CrawlSettings) -> None:
        self._settings = settings
        self._include = [re.compile(pattern).search for pattern in settings.include]
        self._exclude = [re.compile(pattern).search for pattern in settings.exclude]
        self.by_pattern = bool(self._include or self._exclude)

    def has_root(self, site: Site, root: str) -> bool:
        return self._store.get(keys.SCOPE + f"{_host(site)}{_folder(site, root)} ".encode()) is not None

    def add_root(self, site: Site, root: str) -> None:
        host, known = _host(site), self._known
        self._store.pending[keys.SCOPE + (name := f"{host}{_folder(site, root)} ").encode()] = b""
        known[name] = known[host] = known[_domain(site)] = True

    def refuses_all(self, kind: int, depth: int, hops: int, redirects: int) -> str:
        """Why a link that came this way is left out, whatever its URL; or else ""."""
        if redirects > MAX_REDIRECTS:
            return TOO_MANY_REDIRECTS
        if hops > MAX_HOPS:
            return TOO_MANY_HOPS
        if kind == Kind.REQUISITE:
            return "" if self._settings.requisites else NO_REQUISITES
        return TOO_DEEP if self._settings.max_depth is not None and depth > self._settings.max_depth else ""

    def refuses(self, site: Site, url: str, exempt: bool) -> str:
        """Why this URL is left out, or else "". An exempt one is in scope wherever it is."""
        if not (exempt or site.whole or self._holds(site, url)):
            return OUT_OF_SCOPE
        if self.by_pattern:
            if any(search(url) for search in self._exclude):
                return EXCLUDED
            if self._include and not exempt and not any(search(url) for search in self._include):
                return NOT_INCLUDED
        return ""

    def _holds(self, site: Site, url: str) -> bool:
        mode = self._settings.scope
        if mode != "prefix":
            site.whole = mode == "all" or self._has(_domain(site) if mode == "domain" else _host(site))
            return site.whole
        if not self._has(host := _host(site)):
            return False
        folder = host + _folder(site, root_of(url))
        first = end = folder.index("/") + 1
        while end:
            if self._has(folder[:end] + " "):
                site.whole = end == first
                return True
            end = folder.find("/", end) + 1
        return False

    def _has(self, start: str) -> bool:
        """Whether some root's key starts so."""
        found = self._known.get(start)
        if found is None:
            found = self._known[start] = bool(self._store.scan(*keys.under(keys.SCOPE + start.encode()), 1))
        return found

    def trim(self, most: int = 50_000) -> None:
        """To be called after a commit: until then only the cache knows of a new root."""
        if len(self._known) > most:
            self._known.clear()


def _domain(site: Site) -> str:
    return f"{site.domain} "


def _host(site: Site) -> str:
    """Without "www.", which makes no difference."""
    return f"{site.domain} {site.host.removesuffix(site.domain).removeprefix('www.')} "


def _folder(site: Site, root: str) -> str:
    """What follows the host, with any port that is not the default."""
    return root[root.index("//") + 2 + len(site.host) :].lstrip(".")
