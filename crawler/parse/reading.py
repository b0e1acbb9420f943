"""What a response says: its links, its type, and hashes of its content. No response makes this raise or run long."""

import functools
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO

import webencodings
from xxhash import xxh3_64_intdigest

from crawler.base.kinds import Kind, PageType
from crawler.parse import encodings, html, judging, likeness, references, sitemaps
from crawler.parse.dates import http_date
from crawler.parse.encodings import Chunks
from crawler.parse.links import Links

MAX_LINKS = 100_000
MAX_HTML_BYTES = 32 << 20
MAX_SITEMAP_BYTES = 50 << 20
MAX_STYLE_BYTES = 8 << 20  # and scripts

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_UNKNOWN_TYPES = ("", "unknown/unknown", "application/unknown", "*/*")
_ASSET_TYPES = ("image/", "audio/", "video/", "font/", "application/font", "application/x-font", "application/wasm")
_SNIFF_BYTES = 4096
_CHARSET = re.compile(r""";\s*+charset\s*+=\s*+["']?([^\s;,"']++)""", re.IGNORECASE)
_DECLARED = re.compile(rb"""\s*+(?:<\?xml[^>]{0,99}?encoding\s*+=\s*+|@charset )["']([\w:.-]++)""")
_ROOT = re.compile(
    r"(?:[^<]++|<\?[^>]*+>|<!--.*?-->|<!(?!--|(?i:doctype html))[^<>]*+>?)*+<(?:[\w.-]++:)?(!?\w++)", re.DOTALL
)
_MARKUP = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*+<(\?xml)?")
_TEXT_SITEMAP = re.compile(r"sitemap[^/]*\.txt(?:\.gz)?$|/urllist\.txt$", re.IGNORECASE)
_NOFOLLOW = re.compile(r"(?:^|[,;\s])(?:nofollow|none)(?:$|[,;\s])")
_VALUED_DIRECTIVE = re.compile(r"(?:max-[a-z-]+|unavailable_after)\s*+:[^,]*+")
_AGENT = re.compile(r"(?:^|,)\s*+([\w-]++)\s*+:")


@dataclass(slots=True)
class Reading:
    """The four lists hold canonical URLs in the order found. None is in two of them, and none is the page itself."""

    pages: list[str] = field(default_factory=list)
    requisites: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    feeds: list[str] = field(default_factory=list)
    dates: dict[str, float] = field(default_factory=dict)  # of sitemap and feed entries
    redirect: str | None = None  # may be the page itself
    left_out: dict[str, int] = field(default_factory=dict)  # links dropped, by reason
    page_type: PageType = PageType.DOCUMENT
    fingerprint: int = 0  # stays while only tokens, times and scripts change; 0 when the payload digest must do
    sketch: int = 0  # the same for near-identical pages; 0 when not HTML, or not studied
    soft_error: bool = False
    needs_script: bool = False
    modified: float | None = None
    note: str = ""  # the limit that cut the reading short


@dataclass(slots=True)
class _Job:
    url: str
    headers: Mapping[str, str]
    body: bytes | IO[bytes]
    kind: Kind
    token: str
    study: bool


def interpret(
    url: str,
    status: int,
    headers: Mapping[str, str],
    body: bytes | IO[bytes],
    *,
    kind: Kind = Kind.PAGE,
    token: str = "orbweave",
    max_links: int = MAX_LINKS,
    study: bool = True,
) -> Reading:
    """`url` is canonical; `headers` and `body` are those of a `Capture`.

    Hashing a page's words costs as much as all the rest. Without `study`, most pages get no fingerprint or sketch.
    """
    reading = Reading(page_type=PageType.ASSET if kind is Kind.REQUISITE else PageType.DOCUMENT)
    try:
        links = Links(url, max_links)
        if "last-modified" in headers:
            reading.modified = _last_modified(headers["last-modified"])
        if status >= 400:
            reading.page_type = PageType.ERROR
        elif status >= 300 and status != 304 and (location := headers.get("location", "").partition("\n")[0]):
            reading.redirect = links.resolve(_header_url(location))
        elif status != 304:
            _read(_Job(url, headers, body, kind, token.lower(), study), links, reading)
        reading.left_out = links.left_out
        if links.full:
            reading.note = "too many links"
    except Exception:  # the response is archived already, and a fault in reading it must cost nothing else
        logging.getLogger(__name__).debug("could not interpret %r", url, exc_info=True)
        reading.note = "could not be parsed"
    return reading


def extract_text(url: str, headers: Mapping[str, str], body: bytes | IO[bytes]) -> tuple[str, str]:
    """(title, readable text) of HTML or plain text. Both are empty for anything else."""
    media_type, charset = _content_type(headers.get("content-type", ""))
    if media_type not in (*_HTML_TYPES, *_UNKNOWN_TYPES, "text/plain", "text/markdown"):
        return "", ""
    head, chunks = encodings.peek(encodings.content(headers, body, MAX_HTML_BYTES), _SNIFF_BYTES)
    if _is_html(media_type, head, charset):
        data = b"".join(chunks)
        return html.readable(html.from_xhtml(data) if "xml" in media_type else data, charset)
    return "", "".join(_text(head, chunks, charset)) if media_type.startswith("text/") else ""


def _read(job: _Job, links: Links, reading: Reading) -> None:
    headers = job.headers
    media_type, charset = _content_type(headers.get("content-type", ""))
    if "refresh" in headers:
        links.add(_header_url(references.in_refresh(headers["refresh"].partition("\n")[0])), Kind.PAGE)
    redirects = set(links.kinds)
    directives = _directives(headers["x-robots-tag"], job.token) if "x-robots-tag" in headers else ""
    page = None
    if media_type.startswith(_ASSET_TYPES) and media_type != "image/svg+xml":
        reading.page_type = PageType.ASSET
    elif page := _read_body(job, media_type, charset, links, reading):
        if page.directives:
            directives += "," + _VALUED_DIRECTIVE.sub("", page.directives.lower())
        if page.refresh and (target := links.add(page.refresh, Kind.PAGE)):
            redirects.add(target)
    reading.pages, reading.requisites, reading.sitemaps, reading.feeds = links.by_kind()
    if page:
        _judge(job.url, page, reading)
    # A sitemap exists to be followed, whatever header its server puts on every file that is not a page.
    if _NOFOLLOW.search(directives) and reading.page_type is not PageType.SITEMAP:
        followed = [target for target in reading.pages if target in redirects]
        if dropped := len(reading.pages) + len(reading.sitemaps) + len(reading.feeds) - len(followed):
            links.left_out["nofollow"] = dropped
        reading.pages, reading.sitemaps, reading.feeds, reading.dates = followed, [], [], {}


def _read_body(job: _Job, media_type: str, charset: str | None, links: Links, reading: Reading) -> html.Page | None:
    head, chunks = encodings.peek(encodings.content(job.headers, job.body, MAX_SITEMAP_BYTES + 1), _SNIFF_BYTES)
    if head.startswith(encodings.GZIP_MAGIC):
        head, chunks = encodings.peek(encodings.unpacked("gzip", chunks, MAX_SITEMAP_BYTES + 1), _SNIFF_BYTES)
    root = _root(head, charset)
    path = job.url.partition("?")[0]
    untyped = media_type in _UNKNOWN_TYPES or media_type in ("text/plain", "application/octet-stream")
    if media_type == "text/css" or (untyped and path.endswith(".css")):
        reading.page_type = PageType.ASSET
        style = "".join(_text(head, _limited(chunks, MAX_STYLE_BYTES, reading), charset))
        links.add_all(references.in_css(style), Kind.REQUISITE)
    elif media_type.endswith(("javascript", "ecmascript")) or (untyped and path.endswith((".js", ".mjs"))):
        reading.page_type = PageType.ASSET
        script = b"".join(_limited(chunks, MAX_STYLE_BYTES, reading)).decode(errors="replace")
        links.add_all(references.in_module(script), Kind.REQUISITE)
    elif root in sitemaps.ROOTS and (root != "rdf" or b"/rss/" in head):
        reading.page_type = sitemaps.ROOTS[root]
        text = _text(head, _limited(chunks, MAX_SITEMAP_BYTES, reading), charset)
        reading.note = sitemaps.read_xml(text, root, links, reading.dates) or reading.note
        # A feed's own date and a sitemap's generator comment change with every request; the entries do not.
        reading.fingerprint = xxh3_64_intdigest(repr((list(links.kinds), reading.dates)).encode()) or 1
    elif not _MARKUP.match(head) and (job.kind is Kind.SITEMAP or _TEXT_SITEMAP.search(path)):
        reading.page_type = PageType.SITEMAP
        sitemaps.read_text(_text(head, _limited(chunks, MAX_SITEMAP_BYTES, reading), charset), links)
    elif media_type == "image/svg+xml":
        reading.page_type = PageType.ASSET
        data = html.from_xhtml(b"".join(_limited(chunks, MAX_STYLE_BYTES, reading)))
        html.read_page(data, charset, links, job.token)
    elif _is_html(media_type, head, charset):
        data = b"".join(_limited(chunks, MAX_HTML_BYTES, reading))
        if "xml" in media_type:
            data, charset = html.from_xhtml(data), charset or _declared(head)
        page = html.read_page(data, charset, links, job.token, job.study)
        reading.sketch = (xxh3_64_intdigest(data) or 1) if page.studied else 0
        return page
    return None


def _judge(url: str, page: html.Page, reading: Reading) -> None:
    reading.note = reading.note or page.note
    if not page.studied:
        reading.page_type = judging.page_type(url, page, 0)
        return
    brief = judging.brief_text(page)
    reading.soft_error = judging.says_missing(url, page, brief)
    reading.needs_script = judging.needs_script(page, brief, len(reading.pages))
    reading.page_type = PageType.ERROR if reading.soft_error else judging.page_type(url, page, len(reading.pages))
    empty = reading.soft_error or judging.says_no_results(url, page)
    reading.fingerprint, sketch = likeness.hashes(url, page, reading.pages, reading.requisites, empty=empty)
    # A shell's content is in its scripts, so two with the same words need not be alike: the hash of its bytes stays.
    if not reading.needs_script:
        reading.sketch = sketch


@functools.lru_cache(256)
def _last_modified(value: str) -> float | None:
    return http_date(value)


@functools.lru_cache(256)
def _content_type(value: str) -> tuple[str, str | None]:
    """(media type, the charset if it is one of the web's)."""
    last = value.rpartition("\n")[2][:200]
    match = _CHARSET.search(last) or _CHARSET.search(value[:1000])
    media_type = last.partition(";")[0].partition(",")[0].strip().lower()
    return media_type if "/" in media_type else "", _known(match[1]) if match else None


def _known(label: str) -> str | None:
    return label if label.isascii() and webencodings.lookup(label) else None


def _declared(head: bytes) -> str | None:
    """The encoding named by an XML declaration or by @charset. What can be read as ASCII is not UTF-16."""
    match = _DECLARED.match(head)
    return _known(match[1].decode()) if match and b"16" not in match[1][3:6] else None


def _text(head: bytes, chunks: Chunks, charset: str | None) -> Iterator[str]:
    texts: Iterator[str] = webencodings.iter_decode(chunks, charset or _declared(head) or "utf-8")[0]
    return texts


def _root(head: bytes, charset: str | None) -> str:
    """The name of the first element, in lower case."""
    if head[:14].lower() == b"<!doctype html":
        return "!doctype"
    wide = head.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in head[:2]
    head = head[:_SNIFF_BYTES]
    match = _ROOT.match(webencodings.decode(head, charset or "utf-8")[0] if wide else head.decode("latin-1"))
    return match[1].lower() if match else ""


def _is_html(media_type: str, head: bytes, charset: str | None) -> bool:
    if media_type in _HTML_TYPES:
        return True
    if (media_type in _UNKNOWN_TYPES or media_type.endswith("/xml")) and (markup := _MARKUP.match(head)):
        return not (markup[1] or "xml" in media_type) or _root(head, charset) in ("html", "!doctype")
    return False


def _limited(chunks: Chunks, limit: int, reading: Reading) -> Chunks:
    for chunk in chunks:
        yield chunk[:limit]
        if (limit := limit - len(chunk)) < 0:
            reading.note = "too large to parse whole"
            return


def _header_url(value: str) -> str:
    """Browsers send a header's bytes back as they came, and read a host name in it as UTF-8."""
    return re.sub(r"[\x80-\xff]", lambda match: f"%{ord(match[0]):02X}", value)


def _directives(value: str, token: str) -> str:
    """Those of X-Robots-Tag that address every crawler, or us."""
    ours = []
    for line in value.lower().split("\n"):
        general, *parts = _AGENT.split(_VALUED_DIRECTIVE.sub("", line))
        ours += [general, *(text for agent, text in zip(parts[::2], parts[1::2], strict=True) if agent == token)]
    return ",".join(ours)
