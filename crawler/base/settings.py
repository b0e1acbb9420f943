"""Every setting, defined once: its key, flag, reader, default and help."""

from dataclasses import MISSING, dataclass, field
from typing import Any

from crawler.base import values as v

VERSION = "0.1.0"
NAME = v.matching(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", "a name of letters, digits, - and _")
RESERVED_NAMES = ("general", "pages", "reports", "spool")  # other folders of state_dir


def setting(default: Any, read: v.Reader[object], help: str, metavar: str = "", secret: bool = False) -> Any:
    return field(
        default=default, repr=not secret, metadata={"read": read, "help": help, "metavar": metavar, "secret": secret}
    )


def section(kind: type, *, optional: bool = False) -> Any:
    """A TOML table."""
    if optional:
        return field(default=None, metadata={"section": kind})
    return field(default_factory=kind, metadata={"section": kind})


def sections(kind: type, read_name: v.Reader[str]) -> Any:
    """A TOML table of named tables."""
    return field(default_factory=dict, metadata={"sections": kind, "read": read_name})


_TYPE = v.matching(
    r"(?i)[\w.+-]+/([\w.+-]+|\*)|application|audio|font|image|message|model|multipart|text|video",
    "media types such as text/html, application/pdf, image/* or text",
)
_PROXY = v.matching(r"((https?|socks5h?)://\S+)?", "an http://, https:// or socks5:// URL")


@dataclass(frozen=True, slots=True)
class CrawlSettings:
    """The `[crawl]` table. Each is also a flag of `orbweave crawl`."""

    scope: str = setting(
        "prefix", v.one_of("prefix", "host", "domain", "all"), "how far from its seed a link may lead",
        "prefix|host|domain|all",
    )  # fmt: skip
    include: tuple[str, ...] = setting((), v.many(v.regex), "follow only links to pages that match; repeatable", "RE")
    exclude: tuple[str, ...] = setting((), v.many(v.regex), "follow no link that matches; repeatable", "RE")
    requisites: bool = setting(True, v.boolean, "fetch images, styles, scripts and fonts, wherever they are")
    sitemaps: bool = setting(True, v.boolean, "read the sitemaps that robots.txt and pages name")
    types: tuple[str, ...] = setting((), v.many(_TYPE, ","), "keep only bodies of these media types", "TYPE,...")
    max_depth: int | None = setting(None, v.count, "most links between a seed and a page", "N")
    max_pages_per_domain: int = setting(1_000_000, v.positive(v.count), "most pages fetched from a domain", "N")
    max_age: float | None = setting(None, v.duration, "leave out feed and sitemap entries older than this", "S")
    max_size: int = setting(2**30, v.positive(v.size), "cut a body at this size", "BYTES")
    timeout: float = setting(300.0, v.positive(v.duration), "cut a fetch at this time", "S")
    max_pages: int | None = setting(None, v.positive(v.count), "stop this run after so many fetches", "N")
    max_bytes: int | None = setting(None, v.positive(v.size), "stop this run after about so many bytes", "BYTES")
    max_time: float | None = setting(None, v.positive(v.duration), "stop this run after this time", "S")
    delay: float = setting(1.0, v.duration, "least rest between requests to a host", "S")
    ip_delay: float = setting(0.1, v.duration, "least mean time between requests to an address", "S")
    max_rate: int | None = setting(None, v.positive(v.size), "most bytes a second, in the whole cluster", "BYTES")
    allow_net: tuple[str, ...] = setting((), v.many(v.network, ","), "also crawl this private network", "CIDR")
    contact: str = setting("", v.header_value, "where site owners can reach you; goes into User-Agent", "URL")
    user_agent: str = setting("", v.header_value, "replaces the product's name in User-Agent", "TEXT")
    robots_token: str = setting(
        "orbweave", v.matching(r"[A-Za-z_-]+", "letters, - and _"), "our name in robots.txt", "NAME"
    )
    proxy: str = setting("", _PROXY, "fetch through this HTTP or SOCKS proxy", "URL", secret=True)
    http2: bool = setting(False, v.boolean, "offer HTTP/2")
    transport: str = setting("fast", v.one_of("fast", "httpx"), "our HTTP/1.1 transport, or httpx's own", "fast|httpx")
    ca_file: str = setting("", v.line, "also trust the certificates in this PEM file", "FILE")
    assign: str = setting("domain", v.one_of("domain", "ip"), "how hosts are split among pools", "domain|ip")
    spiders: int = setting(2500, v.positive(v.count), "most hosts that a pool works at once", "N")
    warc_size: int = setting(2**30, v.positive(v.size), "begin a new WARC file at this size", "BYTES")
    warc_age: float = setting(3600.0, v.positive(v.duration), "begin a new WARC file at this age", "S")
    min_free: int = setting(2**29, v.size, "stop fetching below this much free disk, or 5% if less", "BYTES")

    @property
    def agent(self) -> str:
        name = self.user_agent or f"orbweave/{VERSION}"
        return f"{name} (+{self.contact})" if self.contact else name


@dataclass(frozen=True, slots=True)
class Intervals:
    """Revisit times for one page type, in seconds: None where unset, infinity for "never"."""

    first: float | None = setting(None, v.interval, "time to the first revisit")
    min: float | None = setting(None, v.interval, "shortest time between visits")
    max: float | None = setting(None, v.interval, "longest time between visits")


@dataclass(frozen=True, slots=True)
class RevisitSettings(Intervals):
    """The `[revisit]` table: times for all pages, and a table for each page type that overrides them."""

    per_day: int | None = setting(None, v.positive(v.count), "revisits a day, in the whole cluster")
    home: Intervals = section(Intervals)
    listing: Intervals = section(Intervals)
    article: Intervals = section(Intervals)
    feed: Intervals = section(Intervals)
    sitemap: Intervals = section(Intervals)
    document: Intervals = section(Intervals)
    asset: Intervals = section(Intervals)
    error: Intervals = section(Intervals)


@dataclass(frozen=True, slots=True)
class Credentials:
    """An `[origins."ORIGIN"]` table: what is sent to that origin and to no other."""

    headers: tuple[tuple[str, str], ...] = setting((), v.headers, "extra request headers", secret=True)
    cookies: str = setting("", v.header_value, 'cookies, as in "a=1; b=2"', secret=True)
    username: str = setting("", v.line, "for Basic authentication", secret=True)
    password: str = setting("", v.line, "for Basic authentication", secret=True)


@dataclass(frozen=True, slots=True)
class NodeSettings:
    address: str = setting(MISSING, v.address, "where other nodes reach this one")
    listen: str = setting("", v.address, "where it listens, if not at `address`")
    metrics: str = setting("", v.address, "where it serves Prometheus metrics")


@dataclass(frozen=True, slots=True)
class DispatcherSettings(NodeSettings):
    standby: bool = setting(False, v.boolean, "owns nothing until it is given a range")


@dataclass(frozen=True, slots=True)
class TlsSettings:
    dir: str = setting(MISSING, v.line, "the folder of ca.crt and this node's certificate and key")


@dataclass(frozen=True, slots=True)
class EtcdSettings:
    endpoints: tuple[str, ...] = setting(MISSING, v.many(v.matching(r"https?://\S+", "a URL")), "etcd's client URLs")
    ca_file: str = setting("", v.line, "the CA of etcd's certificate")
    cert_file: str = setting("", v.line, "our certificate for etcd")
    key_file: str = setting("", v.line, "its key")


@dataclass(frozen=True, slots=True)
class S3Settings:
    endpoint: str = setting("", v.matching(r"https?://\S+", "a URL"), "the S3 server, if it is not Amazon's")
    region: str = setting("", v.line, "the bucket's region")


def _dispatcher_name(value: object) -> str:
    if (name := NAME(value)) in RESERVED_NAMES:
        raise ValueError("state_dir has another folder of that name")
    return name


def _origin(value: object) -> str:
    from crawler.base import urls

    text = v.line(value)
    url = urls.canonical(text if "://" in text else f"https://{text}")
    if not isinstance(url, str) or url != urls.origin_of(url) + "/":
        raise ValueError("expected an origin, such as https://intranet.example")
    return urls.origin_of(url)


@dataclass(frozen=True, slots=True)
class Config:
    """A whole configuration file."""

    cluster: str = setting("orbweave", NAME, "the cluster's id; nodes with another are refused")
    state_dir: str = setting("/var/lib/orbweave", v.line, "a dispatcher keeps its store in state_dir/NAME")
    pages: str = setting("", v.line, "the page store: a folder or s3://bucket/prefix; state_dir/pages if unset")
    checkpoints: str = setting("", v.line, "a shared folder or s3://bucket/prefix for checkpoints")
    checkpoint_every: float = setting(60.0, v.positive(v.duration), "time between checkpoints")
    general: NodeSettings | None = section(NodeSettings, optional=True)
    dispatchers: dict[str, DispatcherSettings] = sections(DispatcherSettings, _dispatcher_name)
    tls: TlsSettings | None = section(TlsSettings, optional=True)
    etcd: EtcdSettings | None = section(EtcdSettings, optional=True)
    s3: S3Settings = section(S3Settings)
    crawl: CrawlSettings = section(CrawlSettings)
    revisit: RevisitSettings = section(RevisitSettings)
    origins: dict[str, Credentials] = sections(Credentials, _origin)

    @property
    def page_store(self) -> str:
        return self.pages or f"{self.state_dir}/pages"
