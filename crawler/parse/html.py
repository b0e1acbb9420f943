"""HTML, as a browser parses it: its links, its words and a few marks of its shape. Only this module uses turbohtml.

A tree takes up to 50 times the size of its source, so a large page is parsed a slice at a time.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import turbohtml
from turbohtml import Document, Element
from xxhash import xxh3_64_intdigest

from crawler.base.kinds import Kind
from crawler.parse import references
from crawler.parse.links import Links

MAX_TAGS = 2_000_000
MAX_DEPTH = 500
SLICE_BYTES = 2 << 20

_FRAMES = {"area": "href", "frame": "src", "iframe": "src"}
_ANCHORS_AND_FRAMES = "|".join(f"//{tag}/@{name}" for tag, name in {"a": "href", **_FRAMES}.items())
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
_END_MARK = "\ufdd0"


@dataclass(slots=True)
class Page:
    text: str = ""  # what a reader sees of the first slice, with a space between the texts of two elements
    rest: int = 0  # a hash of the text of the other slices
    title: str = ""
    heading: str = ""
    directives: str = ""  # of the robots meta elements that address us
    refresh: str = ""
    declared_type: str = ""  # og:type
    articles: int = 0
    based: bool = False
    scripted: bool = False
    noscript: str = ""
    note: str = ""


def read_page(data: bytes, charset: str | None, links: Links, token: str) -> Page:
    page = Page()
    tags = 0
    for document, encoding, source in _documents(data, charset):
        links.encoding = encoding
        _read_elements(document, page, links, token)
        # The parser flattens what lies deeper. To look for that costs a walk, which only large pages pay.
        if len(source) > 1 << 17 and document.xpath("/*" * MAX_DEPTH):
            page.note = "HTML nested too deeply"
        text = " ".join(document.remove(_UNSEEN).stripped_strings).replace("\xa0", " ")
        if page.text:
            page.rest = xxh3_64_intdigest(text.encode(errors="replace"), page.rest)
        else:
            page.text = text
        if isinstance(source, str) and (tags := tags + source.count("<")) > MAX_TAGS:
            page.note = page.note or "too many HTML tags"
            break
        if links.full:
            break
    return page


def readable(data: bytes, charset: str | None) -> tuple[str, str]:
    """(title, text), with a line for each block."""
    title, texts = "", []
    for document, _, _ in _documents(data, charset):
        if not title and (element := document.select_one("title:not(svg *)")):
            title = " ".join(element.text.split())
        texts.append(document.remove(_UNSEEN + ",title,[hidden]").to_text().replace(_END_MARK, ""))
    return title, "\n".join(texts).strip()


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
    import webencodings

    encoding = (parse(data[: data.rfind(b"<", 1024, SLICE_BYTES) % SLICE_BYTES], charset).encoding or "utf-8").lower()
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


def _read_elements(document: Document, page: Page, links: Links, token: str) -> None:
    elements = [(element.tag, element) for element in document.iter_elements(_TAGS)]
    anchors = "//a/@href"
    for tag, element in elements:
        if tag == "base" and not page.based and (href := element.attr("href")) is not None:
            page.based = True
            links.rebase(href)
        elif tag in _FRAMES:
            anchors = _ANCHORS_AND_FRAMES
    for tag, element in elements:
        if tag == "link":
            _read_link(element, links)
        elif tag == "meta":
            _read_meta(element, page, token)
        else:
            _read_other(element, tag, page, links)
    for element in document.select('[style*="url(" i],[style*="image-set(" i],[background]'):
        links.add_all(references.in_css(element.attr("style") or ""), Kind.REQUISITE)
        if image := (element.attr("background") or "").strip():
            links.add(image, Kind.REQUISITE)
    links.add_anchors(cast(list[str], document.xpath(anchors)))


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
            if language == "module":
                links.add_all(references.in_module(element.text), Kind.REQUISITE)
        case "style":
            links.add_all(references.in_css(element.text), Kind.REQUISITE)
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
