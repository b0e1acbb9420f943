"""The URLs written in the small languages inside and beside HTML: CSS, module imports, srcset and refresh.

Every pattern here consumes what it scans, so time is linear in the text.
"""

import re
from collections.abc import Iterator

_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_COMMENT = r"/\*.*?(?:\*/|\Z)"
_CSS = re.compile(
    rf"""(?=[/"'\\@uUiItT)])(?:{_COMMENT}|\\.|@namespace[^;]*+|type\([^)]*+\)?
    |(?<![\w-])url\(\s*+(?:(?P<quoted>{_STRING})\s*+\)?|(?P<bare>(?:[^)\\]++|\\.)*+)\)?)
    |(?P<string>{_STRING})|(?P<imports>@import(?=\s*+["'/]))|(?P<set>image-set\()|(?P<end>\)))""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_CSS_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\r?\n|(.))", re.DOTALL)
_BAD_BARE_URL = re.compile(r"""[\s"'(]""")
_MAY_IMPORT = re.compile(r"""(?:from|import)\s*+["'](?:[./]|https?:)""")
_SCRIPT = re.compile(
    rf"""{_COMMENT}|//[^\n]*+|\\.|`(?:[^`\\]++|\\.)*+`?|{_STRING}
    |(?<=[(=,:])\ ?/(?![/*])(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?)*+/?
    |(?<![\w$.])(?:from|import)\s*+(?P<specifier>{_STRING})""",
    re.DOTALL | re.VERBOSE,
)
_CANDIDATE = re.compile(r"[ \t\n\f\r,]*+([^ \t\n\f\r]*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)")
_REFRESH = re.compile(
    r"""\s*+[\d.]++(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*))""", re.DOTALL | re.IGNORECASE
)


def _unescape(match: re.Match[str]) -> str:
    if not match[1]:
        return match[2] or ""
    code = int(match[1], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"


def in_css(css: str) -> Iterator[str]:
    """From url(), @import and image-set()."""
    if "url(" not in (lower := css.lower()) and "@import" not in lower and "-set(" not in lower:
        return
    importing = in_set = False
    for match in _CSS.finditer(css):
        part = match.lastgroup
        if part is None:
            continue
        text = ""
        if part == "bare":
            if not _BAD_BARE_URL.search(_CSS_ESCAPE.sub("", match[part].rstrip())):
                text = match[part].rstrip()
        elif part == "quoted" or (part == "string" and (importing or in_set)):
            text = match[part][1:].removesuffix(match[part][0])
        elif part in ("set", "end"):
            in_set = part == "set"
        importing = part == "imports"
        if text and text[0] != "#":
            yield _CSS_ESCAPE.sub(_unescape, text)


def in_module(script: str) -> Iterator[str]:
    """From static `import` and `export … from`. A bare name means nothing without an import map."""
    if _MAY_IMPORT.search(script):
        for match in _SCRIPT.finditer(script):
            specifier = (match["specifier"] or "")[1:-1]
            if specifier.startswith(("/", "./", "../", "http://", "https://")):
                yield specifier


def in_srcset(srcset: str) -> Iterator[str]:
    return filter(None, (match[1].rstrip(",") for match in _CANDIDATE.finditer(srcset)))


def in_refresh(content: str) -> str:
    """The target of a Refresh header or meta element; empty when the page only reloads."""
    match = _REFRESH.match(content)
    return (match[1] or match[2] or match[3] or "") if match else ""
