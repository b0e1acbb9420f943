"""What kind of page some HTML is, judged from its URL and its shape. These are guesses, and none loses a link."""

import re
from urllib.parse import parse_qsl

from crawler.base.kinds import PageType
from crawler.parse.html import Page

_HOME = re.compile(r"/(?:[a-z]{2}(?:[-_][a-z]{2})?(?:/|$))?(?:(?:index|default|home)(?:\.\w{2,5})?)?", re.IGNORECASE)
_LISTING = re.compile(
    r"/(?:tags?|category|categories|topics?|authors?|sections?|collections?)/[^/]*/?$|/page/\d+/?$|/\d{4}(?:/\d\d){0,2}/$"
    r"|/(?:archives?|blog|news|latest|search|forums?|posts|articles|products|index\.\w+)/?(?:$|\?(?!id=|p=))"
    r"|[?&](?:page|paged|offset|start|cat|category|tag|q|sort)="
)
_MISSING = (
    r"not found|(?:cannot|can.t|could ?n.t|could not) (?:be found|find)|(?:does not|doesn.t|no longer) exists?"
    r"|no such (?:page|product|article|item|file)|nothing (?:was )?found|nicht gefunden|introuvable|non trouvée?"
    r"|no encontrad[ao]|não encontrad[ao]|non trovat[ao]|niet gevonden|nie znaleziono|не найден[ао]?"
    r"|見つかりません|不存在|未找到|找不到|찾을 수 없"
)
_MAY_SAY_MISSING = re.compile(f"404|{_MISSING}")
_THING = r"(?:page|file|product|article|item|post|content|document|resource|url|seite|página|pagina|страница)"
# A headline must be about this page: "Fixing command not found in bash" is an article.
_MISSING_HEADLINE = re.compile(
    rf"(?:^|[|:–—·!,] ?| - )(?:(?:error )?404(?: error)?|(?:404 )?(?:(?:the|this|that|requested|we) )*"
    rf"(?:{_THING} ?(?:was |is )?|[^\0-~]{{1,12}})?(?:{_MISSING})(?: (?:the|this|that) {_THING})?[^\0-~]{{0,4}})"
    r"(?:$|[.!]| ?[|:–—·(-])"
)
_MISSING_SENTENCE = re.compile(rf"\b{_THING}\b[^\n]{{0,200}}?(?:{_MISSING})|(?:{_MISSING}) (?:the|this|that) {_THING}")
_NO_RESULTS = re.compile(r"\b(?:no|0) (?:results|matches|products|items) (?:were )?(?:found )?for\b|did not match any")
_SHORT_CHARS = 400
_ERROR_PAGE_CHARS = 20_000


def page_type(url: str, page: Page, link_count: int) -> PageType:
    target = url[url.index("/", 8) :]
    if _HOME.fullmatch(target):
        return PageType.HOME
    if page.declared_type in ("article", "product") and page.articles < 5:
        return PageType.ARTICLE
    if _LISTING.search(target) or (page.articles >= 5 and len(page.text) < 1000 * page.articles):
        return PageType.LISTING
    if page.articles != 1 and link_count >= 10 and len(page.text) < 60 * link_count:
        return PageType.LISTING
    return PageType.ARTICLE


def brief_text(page: Page) -> str | None:
    """The words of a page that has hardly any, in lower case."""
    if len(page.text) > 10 * _SHORT_CHARS:
        return None
    words = page.text.split(maxsplit=_SHORT_CHARS // 4)
    return text.lower() if len(text := " ".join(words)) <= _SHORT_CHARS else None


def says_missing(url: str, page: Page, brief: str | None) -> bool:
    if len(page.text) > _ERROR_PAGE_CHARS:  # an article about the error
        return False
    for headline in (page.title.lower(), page.heading.lower(), brief or ""):
        if "404" in url:  # item 404 of a catalogue
            headline = headline.replace("404", "")
        if _MAY_SAY_MISSING.search(headline) and _MISSING_HEADLINE.search(headline):
            return True
    return bool(brief and _MISSING_SENTENCE.search(brief))


def says_no_results(url: str, page: Page) -> bool:
    """Whether the page quotes its query to say that nothing matched."""
    if "?" not in url or len(page.text) > _ERROR_PAGE_CHARS:
        return False
    text = page.text.lower()
    if not (any(map(text.__contains__, ("found for", "s for", "not match"))) and (match := _NO_RESULTS.search(text))):
        return False
    near = text[max(0, match.start() - 100) : match.end() + 100]
    return any(len(value) > 1 and value.lower() in near for _, value in parse_qsl(url.partition("?")[2]))


def needs_script(page: Page, brief: str | None, link_count: int) -> bool:
    """Whether the page is a shell that its scripts would fill."""
    if not page.scripted or brief is None or page.refresh:
        return False
    return "javascript" in brief + page.noscript.lower() or (len(brief) - len(page.title) < 30 and link_count < 3)
