"""Sitemaps and feeds, read as a stream in bounded memory.

Many are not well-formed (a bare &, text before the declaration, cut short), and an XML parser that recovers from
that changes their URLs. So tags are scanned, not validated, and no declared entity is ever expanded.
"""

import re
from collections.abc import Iterator
from html import unescape
from urllib.parse import urljoin

from crawler.base.kinds import Kind, PageType
from crawler.parse.dates import http_date
from crawler.parse.links import Links

MAX_TAGS = 2_000_000
_MAX_FIELD_CHARS = 1 << 14

ROOTS = {
    "urlset": PageType.SITEMAP,
    "sitemapindex": PageType.SITEMAP,
    "rss": PageType.FEED,
    "rdf": PageType.FEED,
    "feed": PageType.FEED,
}
_ENTRIES = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "rdf": "item", "feed": "entry"}
# An entry's fields, the most trusted first. "" is text directly inside it.
_ADDRESSES = ("loc", "link", "guid", "id", "enclosure", "")
_DATES = ("lastmod", "updated", "modified", "pubdate", "published", "date", "publication_date")
_MARKUP = re.compile(r"<!--|<!\[CDATA\[|<(/?)(?:([\w.-]++):)?([\w.-]++)([^<>]*+)>")
_ENDS = {"<!--": "-->", "<![CDATA[": "]]>"}
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)')""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_ABSOLUTE = re.compile(r"https?://", re.IGNORECASE)

_Tag = tuple[str, bool, str, str, str]  # the text before it, whether it closes, prefix, name, attributes


def read_text(chunks: Iterator[str], links: Links) -> None:
    """A sitemap that is a URL to a line."""
    rest = ""
    for chunk in chunks:
        *lines, rest = (rest[:_MAX_FIELD_CHARS] + chunk).replace("\r", "\n").split("\n")
        links.add_all(filter(_ABSOLUTE.match, map(str.strip, filter(None, lines))), Kind.PAGE)
        if links.full:
            return
    links.add_all(filter(_ABSOLUTE.match, [rest.strip()]), Kind.PAGE)


def read_xml(chunks: Iterator[str], root: str, links: Links, dates: dict[str, float]) -> str:
    """Adds one link for each entry. Returns a note if a limit ended the reading."""
    kind = Kind.SITEMAP if root == "sitemapindex" else Kind.PAGE
    fields: dict[str, str] | None = None
    own_prefix = inside = ""

    def finish(fields: dict[str, str]) -> None:
        name = next(
            (n for n in _ADDRESSES if fields.get(n) and (n in ("loc", "link") or _ABSOLUTE.match(fields[n]))), None
        )
        if name is not None and (url := links.add(_rebased(fields.get("base"), fields[name]), kind)):
            moments = (http_date(fields[name]) for name in _DATES if name in fields)
            if (moment := next(filter(None, moments), None)) is not None:
                dates[url] = moment

    for count, (text, closes, prefix, name, attributes) in enumerate(_tags(chunks)):
        if count >= MAX_TAGS:
            return "too many XML tags"
        if name == _ENTRIES[root] and (fields is None or prefix == own_prefix):
            if fields is not None:
                finish(fields | {"": text.strip()} if closes else fields)
            if links.full:
                return ""
            fields, own_prefix, inside = None if closes else {}, prefix, ""
            if fields is not None and "xml:base" in attributes:
                fields["base"] = _attributes(attributes).get("xml:base", "")
        elif fields is None:
            if name == root and "xml:base" in attributes:
                links.rebase(_attributes(attributes).get("xml:base", ""))
            elif name == "link" and (values := _attributes(attributes)).get("rel") in ("next", "prev-archive"):
                links.add(values.get("href", ""), Kind.FEED)
        elif inside:
            inside = "" if closes and name == inside else inside
        elif closes:
            if name in _DATES or (name in _ADDRESSES and prefix == own_prefix):
                fields[name] = fields.get(name) or text.strip()
        elif name in ("source", "content", "image") and not attributes.endswith("/"):
            inside = name  # these hold the addresses and dates of other things
        elif name in ("link", "enclosure") and attributes and root not in ("urlset", "sitemapindex"):
            values = _attributes(attributes)
            field = {"alternate": name, "enclosure": "enclosure"}.get(values.get("rel", "alternate"))
            if field and not fields.get(field):
                fields[field] = _rebased(values.get("xml:base"), values.get("href") or values.get("url", ""))
    if fields:
        finish(fields)
    return ""


def _rebased(base: str | None, href: str) -> str:
    try:
        return urljoin(base, href) if base and href else href
    except ValueError:
        return href


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda match: unescape(match[0]), text) if "&" in text else text


def _attributes(text: str) -> dict[str, str]:
    return {name: _unescaped(double or single) for name, double, single in _ATTRIBUTE.findall(text)}


def _tags(chunks: Iterator[str]) -> Iterator[_Tag]:
    """A comment or a CDATA section counts as a tag without a name, after which the text goes on."""
    buffer = text = awaited = ""
    for chunk in chunks:
        buffer, at = buffer + chunk, 0
        while True:
            if awaited:
                end = buffer.find(awaited, at)
                stop = end if end >= 0 else max(at, len(buffer) - 2)
                if awaited == "]]>" and len(text) < _MAX_FIELD_CHARS:
                    text += buffer[at:stop]
                if end < 0:
                    at = stop
                    break
                at, awaited = end + 3, ""
                yield "", False, "", "", ""
            match = _MARKUP.search(buffer, at)
            if match is None:
                at = max(at, len(buffer) - _MAX_FIELD_CHARS)  # the rest may be the start of a field or a tag
                break
            if len(text) < _MAX_FIELD_CHARS:
                text += _unescaped(buffer[at : match.start()])
            at = match.end()
            closes, prefix, name, attributes = match.groups("")
            if name:
                yield text, bool(closes), prefix, name.lower(), attributes
                text = ""
            else:
                awaited = _ENDS[match[0]]
        buffer = buffer[at:]
