"""A seed as a person types it. What could be a word, a number or an e-mail address is never taken for a host."""

import re
from dataclasses import dataclass

from crawler.base.urls import canonical

_SPACE = " \t\r\n\f\v\xa0\u2007\u202f\u3000\u200b\u200e\u200f\u2060\ufeff"
_WRAPPERS = frozenset({'""', "''", "<>", "“”", "‘’", "``"})
_BARE = re.compile(
    r"""(?://)?(?:
        (?:[^\s/?\#:@.,;"'<>()|=*]++\.)+(?:[^\W\d_][^\s/?\#:@.,;"'<>()|=*]++)\.?
        | localhost | \d{1,3}(?:\.\d{1,3}){3} | \[[\da-f:.]++\] | (?!tel:|sms:)[a-z][\w-]*+(?=:\d)
    )(?::\d++)?(?:[/?\#]|$)""",
    re.IGNORECASE | re.VERBOSE,
)
_SCHEME = re.compile(r"[a-z][a-z\d+-]*+:(?!\d+(?:/|$))", re.IGNORECASE)
# The URL standard lets these into a host, but in a seed they are what is left of a list or of a slip.
_ODD_HOST = re.compile(r"""https?://(?:https?/|[^/,;"'()*]*+[^/])""")


@dataclass(frozen=True, slots=True)
class Seed:
    url: str  # canonical
    bare: bool = False  # typed without a scheme; `url` is then the https form


def parse_seed(text: str) -> Seed | str:
    """The seed, or why `text` is none."""
    text = text.strip(_SPACE)
    if text[:1] + text[-1:] in _WRAPPERS:
        text = text[1:-1].strip(_SPACE)
    if not text.isprintable() and re.search(r"[\0-\x1f]", text):
        return "holds a tab, a line break or another control character"
    bare = False
    if not text.startswith(("http://", "https://")):
        bare = _BARE.match(text) is not None
        if not (bare or _SCHEME.match(text)):
            return "not a URL or a domain name"
    url = canonical("https://" + text if bare else text)
    if not isinstance(url, str):
        return url.value
    return "not a valid host name" if _ODD_HOST.match(url) else Seed(url, bare)
