"""HTML, as a browser parses it: its links, its words and a few marks of its shape. Only this module uses turbohtml.

A tree takes up to 300 times the size of its source, so a large page is parsed a slice at a time.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import turbohtml
import webencodings
from turbohtml import Document, Element
from xxhash import xxh3_64_intdigest

from crawler.base.kinds import Kind
from crawler.parse import references
from crawler.parse.links import Links

MAX_ELEMENTS = 1_000_000
MAX_DEPTH = 500
SLICE_BYTES = 1 << 19
# An unclosed <a> or <b> is copied into every later block, attributes and all: a page can hold far more than its size.
MAX_VALUE_CHARS = 64 << 20
_SMALL_BYTES = 1 << 17
_MANY_ELEMENTS = 20_000
_FEW_ANCHORS = 5
_TOO_COMPLEX = "HTML too complex"

_FRAMES = {"area": "href", "frame": "src", "iframe": "src"}
_REQUISITES = {
    "img": ("src", "srcset", "data-src", "data-srcset"),
    "source": ("src", "srcset", "data-src", "data-srcset"),
    "script": ("src", "href", "xlink:href"),
    "video": ("src", "poster"),
    "object": ("data",),
    **dict.fromkeys(("audio", "embed", "track"), ("src",)),
    **dict.fromkeys(("image", "use"), ("href", "xlink:href")),
}
_TAGS = (*_FRAMES, *_REQUISITES, "base", "link", "meta", "style", "input", "title", "h1", "article", "noscript")
_HINTS = frozenset({"dns-prefetch", "preconnect", "prefetch", "prerender"})
_REQUISITE_RELS = frozenset(
    {"stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "apple-touch-startup-image"}
    | {"mask-icon", "manifest", "preload", "modulepreload", "image_src"}
)
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_RAW_TEXT = ("script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes", "plaintext")
_UNSEEN = "script,style,template,noscript,iframe,noembed"
_SELF_CLOSED = re.compile(rb"<(script|style|textarea|title|iframe)(\s[^<>]*+)?(?<=/)>|<(title|script|style)/>")
_NOT_ASCII = re.compile(rb"[\x80-\xff](?:.{0,4096}[\0-/<]|.{0,4096})", re.DOTALL)
_END_MARK = "\ufdd0"


@dataclass(slots=True)
class Page:
    studied: bool = False  # whether its words were read
    text: str = ""  # what a reader sees of the first slice, with a space between the texts of two elements
    rest: int = 0  # a hash of the text of the other slices
    title: str = ""
    heading: str = ""
    directives: str = ""  # of the robots meta elements that address us
    refresh: str = ""
    declared_type: str = ""  # og:type
    articles: int = 0
    anchors: int = 0
    based: bool = False
    scripted: bool = False
    noscript: str = ""
    note: str = ""
    value_chars: int = 0  # read so far from attributes, styles and scripts


def read_page(data: bytes, charset: str | None, links: Links, token: str, study: bool = False) -> Page:
    """Without `study`, the words are read only of a page with so few links that it may be a shell for scripts."""
    page = Page()
    elements = 0
    for document, encoding, source in _documents(data, charset):
        links.encoding = encoding
        # Searching every style is quick, but only in a small page are the copies of one too few to matter.
        styled = "[style],[background]" if len(source) > _SMALL_BYTES else '[style*="("],[background]'
        _read_elements(document, styled, page, links, token)
        if count := _count_elements(document, source):
            elements += count
            if count > _MANY_ELEMENTS and document.xpath("/*" * MAX_DEPTH):  # the parser flattened what lay deeper
                page.note = "HTML nested too deeply"
        if study or (page.scripted and page.anchors < _FEW_ANCHORS and source is data):
            _read_words(document, page)
        if elements > MAX_ELEMENTS or page.value_chars > MAX_VALUE_CHARS:
            page.note = page.note or _TOO_COMPLEX
            break
        if links.full:
            break
    return page


def _read_words(document: Document, page: Page) -> None:
    text = " ".join(document.remove(_UNSEEN).stripped_strings).replace("\xa0", " ")
    page.studied = True
    if page.text:
        page.rest = xxh3_64_intdigest(text.encode(errors="replace"), page.rest)
    else:
        page.text = text


def readable(data: bytes, charset: str | None) -> tuple[str, str]:
    """(title, text), with a line for each block."""
    title, texts = "", []
    elements = 0
    for document, _, source in _documents(data, charset):
        if not title and (element := document.select_one("title:not(svg *)")):
            title = " ".join(element.text.split())
        elements += _count_elements(document, source)
        # Drawn as a grid, a table pads every row to its widest: a gigabyte of spaces from a small page.
        document.remove(_UNSEEN + ",title,[hidden]").strip_tags("table,thead,tbody,tfoot")
        for part in document.select("tr,td,th"):
            part.append(Element("br") if part.tag == "tr" else turbohtml.Text(" "))
        texts.append(document.to_text().replace(_END_MARK, ""))
        if elements > MAX_ELEMENTS:
            break
    return title, "\n".join(texts).strip()


def _count_elements(document: Document, source: str | bytes) -> int:
    """0 for a small page, which is spared the walk."""
    return int(cast(float, document.xpath("count(//*)"))) if len(source) > _SMALL_BYTES else 0


def from_xhtml(data: bytes) -> bytes:
    """Closes elements such as <script/>, which in HTML would swallow the rest of the page."""
    return _SELF_CLOSED.sub(lambda match: b"%b</%b>" % (match[0], match[1] or match[3]), data)


def parse(data: bytes, charset: str | None) -> Document:
    """`charset` is a label of the Encoding Standard, or None."""
    return turbohtml.parse(
        data, encoding=charset, detect_encoding=True, positions=False, allow_declarative_shadow_roots=False
    )


def _documents(data: bytes, charset: str | None) -> Iterator[tuple[Document, str, str | bytes]]:
    """(tree, encoding, source) for each slice."""
    if len(data) <= SLICE_BYTES:
        document = parse(data, charset)
        yield document, (document.encoding or "utf-8").lower(), data
        return
    # The parser judges the encoding from the start of the page and from the first text that is not ASCII.
    sample = data[: data.rfind(b"<", 1024, SLICE_BYTES) % SLICE_BYTES]
    if sample.isascii() and (later := _NOT_ASCII.search(data)):
        sample += later[0]
    encoding = (parse(sample, charset).encoding or "utf-8").lower()
    text = webencodings.decode(data, encoding)[0]
    start, opener = 0, ""
    while start < len(text):
        end = start + SLICE_BYTES
        if end < len(text) and (tag := text.rfind("<", end - SLICE_BYTES // 2, end)) > 0:
            end = tag
        source = opener + text[start:end]
        document = turbohtml.parse(source + _END_MARK, positions=False, allow_declarative_shadow_roots=False)
        start, opener = end, _left_open(document)
        yield document, encoding, source


def _left_open(document: Document) -> str:
    """The markup that reopens the comment or raw text in which the end mark fell, if it fell in one."""
    if document.xpath("boolean(//comment()[contains(., $mark)])", mark=_END_MARK):
        return "<!--"
    for element in document.iter_elements(_RAW_TEXT):
        if element.text.endswith(_END_MARK):
            return f"<{element.tag}>"
    return ""


def _read_elements(document: Document, styled: str, page: Page, links: Links, token: str) -> None:
    elements = [(element.tag, element) for element in document.iter_elements(_TAGS)]
    framed = False
    for tag, element in elements:
        if tag == "base" and not page.based and (href := element.attr("href")) is not None:
            page.based = True
            links.rebase(href)
        elif tag in _FRAMES:
            framed = True
    for tag, element in elements:
        if tag == "link":
            _read_link(element, links)
        elif tag == "meta":
            _read_meta(element, page, token)
        elif not links.full:
            _read_other(element, tag, page, links)
    for element in document.select(styled):
        style, image = element.attr("style") or "", element.attr("background") or ""
        if not _affords(page, style + image):
            return
        links.add_all(references.in_css(style), Kind.REQUISITE)
        if image and not image.isspace():
            links.add(image, Kind.REQUISITE)
    # Most anchors of a page repeat one another but for the fragment, and resolving is the dear part.
    hrefs: dict[str, str] = {}
    anchors = document.iter_elements(("a", *_FRAMES) if framed else "a")
    values = map(_target, anchors) if framed else map(Element.attr, anchors, itertools.repeat("href"))
    while page.value_chars <= MAX_VALUE_CHARS and (some := list(itertools.islice(values, 128))):
        page.value_chars += sum(map(len, filter(None, some)))
        hrefs |= {href.partition("#")[0]: href for href in some if href is not None}
    page.anchors += len(hrefs)
    links.add_all(hrefs.values(), Kind.PAGE, anchors=True)


def _target(element: Element) -> str | None:
    return element.attr(_FRAMES.get(element.tag, "href"))


def _affords(page: Page, value: str) -> bool:
    page.value_chars += len(value)
    return page.value_chars <= MAX_VALUE_CHARS


def _read_link(element: Element, links: Links) -> None:
    if not (href := (element.attr("href") or "").strip()):
        return
    rels = set((element.attr("rel") or "").lower().split())
    if rels & _REQUISITE_RELS:
        links.add(href, Kind.REQUISITE)
        links.add_all(references.in_srcset(element.attr("imagesrcset") or ""), Kind.REQUISITE)
    elif "sitemap" in rels:
        links.add(href, Kind.SITEMAP)
    elif "feed" in rels or (element.attr("type") or "").strip().lower().startswith(_FEED_TYPES):
        links.add(href, Kind.FEED)
    elif rels and not rels & _HINTS:
        links.add(href, Kind.PAGE)


def _read_meta(element: Element, page: Page, token: str) -> None:
    if not (content := element.attr("content")):
        return
    name = (element.attr("name") or element.attr("property") or "").strip().lower()
    if name in ("robots", token):
        page.directives = f"{page.directives[-4096:]},{content}"
    elif name == "og:type":
        page.declared_type = content.strip().lower()
    elif not page.refresh and (element.attr("http-equiv") or "").strip().lower() == "refresh":
        page.refresh = references.in_refresh(content)


def _read_other(element: Element, tag: str, page: Page, links: Links) -> None:
    for name in _REQUISITES.get(tag, ()):
        if (value := element.attr(name)) and value.strip()[:1] not in ("", "#"):
            links.add_all(references.in_srcset(value) if name.endswith("srcset") else (value,), Kind.REQUISITE)
    match tag:
        case "script":
            language = (element.attr("type") or "").strip().lower()
            page.scripted |= language in ("", "module") or "script" in language
            if language == "module" and _affords(page, script := element.text):
                links.add_all(references.in_module(script), Kind.REQUISITE)
        case "style" if _affords(page, css := element.text):
            links.add_all(references.in_css(css), Kind.REQUISITE)
        case "input" if (element.attr("type") or "").lower() == "image":
            links.add_all(filter(None, [element.attr("src")]), Kind.REQUISITE)
        case "article":
            page.articles += 1
        case "title" if not page.title:
            page.title = element.text.strip()[:300] or " "
        case "h1" if not page.heading:
            page.heading = " ".join(element.strings).strip()[:300] or " "
        case "noscript" if not page.noscript:
            page.noscript = element.text.strip()[:300]
