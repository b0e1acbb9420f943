"""The links of one response: canonical, each once, never the page itself, and no more than the limit."""

import codecs
import re
from collections.abc import Iterable
from urllib.parse import quote_from_bytes

import webencodings

from crawler.base.kinds import Kind
from crawler.base.urls import Unusable, canonical, parse_url

# Under a long base, a short page can name gigabytes of URLs. Links that are dropped count against this too.
MAX_LINK_BYTES = 32 << 20
_REASONS = {Unusable.MALFORMED: "not valid", Unusable.TOO_LONG: "too long", Unusable.REPEATS: "repeating path"}
_ASSET = re.compile(
    r"[^?]*\.(?:a?png|avif|bmp|css|eot|flac|gif|ico|jpe?g|jxl|m4[av]|m?js|mov|mp[34]|og[agv]|opus|[ot]tf|svgz?|tiff?"
    r"|vtt|wasm|wav|web[mp]|woff2?)(?:\?|$)",
    re.IGNORECASE,
)
# Where the web's encoder for a label is not Python's codec of that name.
_CODECS = {"shift_jis": "cp932", "euc-kr": "cp949", "big5": "cp950", "iso-2022-jp": "iso2022_jp_ext"}
_PRINTABLE = bytes(range(0x21, 0x7F)).replace(b"#", b"")
_REQUISITE = Kind.REQUISITE  # an enum is slow to look into


class Links:
    def __init__(self, url: str, limit: int) -> None:
        self.kinds: dict[str, Kind] = {}
        self.left_out: dict[str, int] = {}
        self.full = False  # a link was turned away
        self.encoding = "utf-8"  # of the document, which is also that of its queries
        self._url = url
        self._limit = limit
        self._base = parse_url(url)
        self._base_bytes = len(url)
        self._bytes_left = MAX_LINK_BYTES

    def rebase(self, href: str) -> None:
        """Later links are relative to `href`, if it can be a base."""
        base = parse_url(self._in_query_encoding(href), self._base)
        if base is not None and base.protocol not in ("data:", "javascript:"):
            self._base, self._base_bytes = base, len(base.href)

    def resolve(self, href: str) -> str | None:
        url = canonical(self._in_query_encoding(href), self._base)
        if isinstance(url, str):
            return url
        self._drop(url)
        return None

    def _drop(self, why: Unusable) -> None:
        if why is not Unusable.SCHEME:
            self.left_out[_REASONS[why]] = self.left_out.get(_REASONS[why], 0) + 1
        self._bytes_left -= self._base_bytes + 100  # so that dropped links cannot go on for ever

    def add(self, href: str, kind: Kind) -> str | None:
        """The link's URL, if it is kept."""
        return self.add_all((href,), kind)

    def add_all(self, hrefs: Iterable[str], kind: Kind, *, anchors: bool = False) -> str | None:
        """Returns the last URL kept. `anchors` are pages even if also named as requisites, unless plainly assets."""
        kinds, base, own, last = self.kinds, self._base, self._url, None
        for href in hrefs:
            if self._bytes_left < 0:
                self.full = True
                break
            url = canonical(href if href.isascii() else self._in_query_encoding(href), base)
            if not isinstance(url, str):
                self._drop(url)
                continue
            self._bytes_left -= len(url) + 32
            if url == own:
                continue
            if (known := kinds.get(url)) is None and len(kinds) >= self._limit:
                self.full = True
                break
            if known is None or kind > known or (anchors and known is _REQUISITE and not _ASSET.match(url)):
                kinds[url] = kind
            last = url
        return last

    def by_kind(self) -> list[list[str]]:
        """The URLs in the order found, in a list for each `Kind`."""
        lists: list[list[str]] = [[], [], [], []]
        for url, kind in self.kinds.items():
            lists[kind].append(url)
        return lists

    def _in_query_encoding(self, href: str) -> str:
        path, mark, query = href.partition("#")[0].partition("?")
        if query.isascii() or len(query) > 1 << 14 or self.encoding.startswith(("utf-", "replacement")):
            return href
        query = re.sub("[\t\r\n]", "", query).rstrip(" ")
        return path + mark + quote_from_bytes(_encode(query, self.encoding), _PRINTABLE)


def _encode(query: str, encoding: str) -> bytes:
    codec = codecs.lookup(_CODECS[encoding]) if encoding in _CODECS else webencodings.lookup(encoding).codec_info
    if encoding == "gbk":  # the web's has the euro sign, in one byte
        return b"\x80".join(part.encode("gbk", "web-query") for part in query.split("€"))
    return bytes(codec.encode(query, "web-query")[0])


def _as_reference(error: UnicodeError) -> tuple[str, int]:
    """What a browser sends for a character that the page's encoding lacks."""
    assert isinstance(error, UnicodeEncodeError)
    return "".join(f"%26%23{ord(c)}%3B" for c in error.object[error.start : error.end]), error.end


codecs.register_error("web-query", _as_reference)
