"""The values of the store. They are packed by position, so a field is only ever added at the end, with a default."""

from typing import Final, Generic, TypeVar

import msgspec
from msgspec import Struct, field

from dispatcher.frontier.budget import Load
from dispatcher.frontier.revisit import History
from dispatcher.frontier.sites import SiteMemory
from dispatcher.frontier.traps import Patterns
from dispatcher.store.store import Store, encode

T = TypeVar("T")

# Standings. URLs are counted by these, and by FAILED, SET_ASIDE or LEFT_OUT followed by a reason.
QUEUED: Final = ""
FETCHED, REDIRECTED = "fetched", "redirected"
FAILED, SET_ASIDE, LEFT_OUT = "failed: ", "set aside: ", "left out: "
OTHER_FORM = LEFT_OUT + "seed tried in another form"

# Where a URL waits. Bands are served in order, and each first in, first out.
NOWHERE, TIMED = -2, -1
URGENT_BAND, REQUISITE_BAND, DEPTH_BAND, LAST_BAND = 0, 1, 2, 100

# Flags that travel with a link.
SEED, EXEMPT, URGENT, BARE = 1, 2, 4, 8
# Flags of a stored URL: it counts toward its domain's limit; it was fetched again for a cookie.
COUNTED, COOKIE = 16, 32

# Why some of a page's links were not queued here. Should that change, the page is read again.
BY_SCOPE, BY_DEPTH, BY_KIND, BY_AGE, BY_LIMIT, AS_REQUISITE, AS_NO_SEED, AS_DEEPER = (1 << n for n in range(8))


class Fetch(Struct, array_like=True, gc=False):
    """The latest version of a URL."""

    at: float
    status: int
    date: str
    digest: bytes
    fingerprint: int
    etag: str
    last_modified: str
    file: str
    history: History


class Url(Struct, array_like=True, gc=False):
    via: str
    depth: int
    kind: int
    hops: int
    redirects: int
    flags: int
    band: int = NOWHERE
    number: int = 0  # its place in the band, or its due time in ms
    standing: str = QUEUED
    detail: str = ""
    serial: int = 0
    tries: int = 0  # failures in a row
    status: int = 0
    withheld: int = 0
    fetch: Fetch | None = None


class Origin(Struct, array_like=True, gc=False):
    robots_at: float = 0
    has_rules: bool = False
    crawl_delay_s: float = 0
    has_sitemaps: bool = False  # some that are not queued yet
    failures: int = 0  # of the origin as a whole, in a row
    broken: int = 0  # fetches in a row that got no answer
    down_until: float = 0
    standing: str = ""  # what its URLs get while it is down
    detail: str = ""
    retry_at: float = 0  # until then its URLs wait, and those of the host's other origins go on


class Robots(Struct, array_like=True, gc=False):
    rules: bytes
    sitemaps: list[str]


class Host(Struct, array_like=True, gc=False):
    ready_at: float = 0
    bands: dict[int, list[int]] = {}  # the first number that may be in use, the next to give out, how many are
    timers: int = 0
    timer_ms: int = 0  # no timer is due before this
    urls: dict[str, int] = {}  # by standing
    origins: dict[str, Origin] = {}
    address: str = ""
    last_at: float = 0  # no request to it ended later than this
    response_s: float = 0
    turns: int = 0
    strikes: int = 0  # answers of 429 or 503 in a row
    lost: int = 0  # leases in a row that were never given back
    singles: int = 0  # URLs still to be leased one at a time


class Domain(Struct, array_like=True, gc=False):
    fetched: int = 0
    queued: int = 0


class Memory(Struct, array_like=True, gc=False):
    """What a host's pages have taught us."""

    site: SiteMemory = field(default_factory=SiteMemory)
    patterns: Patterns = field(default_factory=Patterns)


class Partial(Struct, array_like=True):
    lease: int
    parts: int = 0
    withheld: int = 0
    new_links: int = 0
    counts: dict[str, float] = {}


class Kept(Struct, array_like=True):
    """A batch that a peer has, and its checkpoint may not."""

    epoch: int
    incarnation: str
    commit: int
    links: bytes


class Ledger(Struct, array_like=True):
    """What is written with every commit."""

    incarnation: str
    commit: int = 0
    clean: bool = True  # no lease was out when the store was closed
    quiet_until: float = 0  # after an unclean start: any host may have been asked until then
    counts: dict[str, float] = {}
    leaks: dict[str, float] = {}
    urls: dict[str, int] = {}  # by standing, in the ranges owned
    examples: dict[str, str] = {}  # a URL and detail for each reason of failure
    facts: dict[str, int] = {}  # how many there are from each incarnation
    outbox: int = 0
    staging: int = 0  # the transfer whose keys lie in a range that is not ours yet
    filters: dict[str, object] = {}  # the settings that chose the links followed
    reread: int = 0  # BY_ flags: pages that withheld links for these reasons are being queued again
    refresh_at: float = 0  # when an unfinished refresh pass began
    load: Load = field(default_factory=Load)


decode_url = msgspec.msgpack.Decoder(Url).decode
decode_host = msgspec.msgpack.Decoder(Host).decode


def decode(value: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(value, type=kind)


class Table(Generic[T]):
    """Records of one type, cached, changed in place, and written by `flush`. Hold none across a flush."""

    def __init__(self, store: Store, prefix: bytes, kind: type[T], capacity: int) -> None:
        self._store, self._prefix, self._kind, self._capacity = store, prefix, kind, capacity
        self._decode = msgspec.msgpack.Decoder(kind).decode
        self._cache: dict[bytes, T] = {}
        self.dirty: dict[bytes, T] = {}

    def read(self, key: bytes) -> T:
        """The record, or an empty one."""
        record = self._cache.get(key)
        if record is None:
            value = self._store.get(self._prefix + key)
            record = self._cache[key] = self._kind() if value is None else self._decode(value)
        return record

    def edit(self, key: bytes) -> T:
        record = self.dirty.get(key)
        if record is None:
            record = self.dirty[key] = self.read(key)
        return record

    def flush(self) -> None:
        for key, record in self.dirty.items():
            self._store.pending[self._prefix + key] = encode(record)
        self.dirty.clear()
        if len(self._cache) > self._capacity:
            self.forget()

    def forget(self) -> None:
        self._cache.clear()
