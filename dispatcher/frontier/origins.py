"""What follows from a URL's origin and the range map, worked out once for each origin in play."""

from dataclasses import dataclass

from crawler.base.domains import point_of
from crawler.base.urls import split_origin
from dispatcher.exchange.agreement import Agreement

_CAPACITY = 100_000


@dataclass(slots=True)
class Site:
    origin: str
    host: str
    domain: str
    point: bytes
    key: bytes  # the host's, in the store
    owner: str
    local: bool  # ours, and not in transit
    whole: bool = False  # known to be in scope in its entirety


class Sites:
    def __init__(self, agreement: Agreement) -> None:
        self._agreement = agreement
        self._cache: dict[str, Site] = {}

    def of(self, url: str) -> Site:
        origin = url[: url.index("/", 8)]
        return self._cache.get(origin) or self._make(origin)

    def _make(self, origin: str) -> Site:
        if len(self._cache) >= _CAPACITY:
            self.forget()
        host, map = split_origin(origin)[1], self._agreement.map
        host = host.rstrip(".") or host
        domain = self._agreement.suffixes.domain_of(host)
        point = point_of(domain)
        local = map.worker(point) == self._agreement.name
        owner = self._agreement.name if local else map.owner(point)
        site = self._cache[origin] = Site(origin, host, domain, point, point + host.encode(), owner, local)
        return site

    def forget(self) -> None:
        self._cache.clear()
