"""Two hashes of a page's words. The fingerprint tells whether a page changed; the sketch, whether two are alike.

Both are stored and compared between processes, so they depend on nothing but their arguments.
"""

import itertools
import re
import string
from urllib.parse import unquote

from isal.isal_zlib import adler32
from xxhash import xxh3_64_intdigest

from crawler.parse.html import Page

# Past this, a text is hashed as it is: every step below keeps a list of its parts.
_MAX_STUDIED_BYTES = 1 << 20

_MONTHS = """january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
    januar februar märz mai juni juli oktober dezember okt dez janvier février mars avril juin juillet août septembre
    octobre novembre décembre enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre janeiro fevereiro março maio junho julho
    setembro outubro novembro dezembro januari februari maart mei augustus
    январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь
    января февраля марта апреля мая июня июля августа сентября октября ноября декабря"""
_DAYS = """monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun
    montag dienstag mittwoch donnerstag freitag samstag sonntag lundi mardi mercredi jeudi vendredi samedi dimanche
    lunes martes miércoles jueves viernes sábado domingo"""


def _spellings(names: str) -> frozenset[bytes]:
    return frozenset(f"{names} {names.title()}".encode().lower().split())


_MONTH_NAMES = _spellings(_MONTHS)
_CALENDAR_WORDS = _MONTH_NAMES | _spellings(_DAYS) | {b"st", b"nd", b"rd", b"th"}
_COUNTING_WORDS = _CALENDAR_WORDS | _spellings(
    "page seite página pagina calendar kalender calendrier calendario agenda archive archives events schedule "
    "year month week day date results session 年 月"
)

# A text's shape is its lower case with 0 for every digit. A pattern that starts with one fixed byte is searched
# for many times faster than any other, so these all start at a digit and the rest is looked for from there.
_SHAPE = bytes.maketrans((string.ascii_uppercase + string.digits).encode(), string.ascii_lowercase.encode() + b"0" * 10)
_NOT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalpha())
_WORDS = bytes.maketrans(_NOT_LETTERS, b" " * len(_NOT_LETTERS)).lower()
_ALNUM = (string.ascii_letters + string.digits).encode()
_MONTH = b"(?:%b)" % b"|".join(sorted(_MONTH_NAMES, key=lambda name: (-len(name), name)))
_CLOCK = rb":00(?::00(?:[.,]0++)?)?(?!0)(?:\ ?[ap]\.?m\b)?(?:z|\ ?[+-]00:?00)?"
_NUMBER = re.compile(
    rb"""0(?<!00)(?:
     (?P<time>0?%(clock)b
        |0*+\ ?(?:s|m|h|d|(?:sec|second|min|minute|hr|hour|day|week|month|year)s?)\ ago\b
        |0*+(?:\.0++)?\ ?(?:ms|milliseconds)\b|0*+\.000++\ ?(?:s|secs?|seconds)\b)
    |(?P<date>(?:000[-/.]00?[-/.]00?|0?[-/.]00?[-/.]0000|0?/00?/00|000\xe5\xb9\xb400?\xe6\x9c\x8800?)(?!0)
            (?:t00%(clock)b)?
        |0?(?:st|nd|rd|th|\.)?[ -](?:of\ |de\ )?(?=[^\ 0]{3,20}+\ ?(?:de\ )?0000(?!0))
            %(month)b\.?,?[ -](?:de\ )?0000)
    |(?P<after_month>(?:0?(?:st|nd|rd|th)?,?\ {1,2}(?:00:00:00\ (?:[a-z]{3,4}\ )?)?0)?000(?![0a-z]))
    |(?P<token>(?:0*+[a-z]++0|[0a-z]{7}|(?<=[0a-z]{8}))[0a-z]*+(?:\.0++)?)
    |(?P<name>(?:(?<=[a-z][a-z]0)|(?<=[$\xa3\xa5\xac]0))0*+|0*+[.,]00(?!0))
    )"""
    % {b"clock": _CLOCK, b"month": _MONTH},
    re.VERBOSE,
)
_ID = re.compile(rb"(?:1[6-9]|2[01])\d{8}(?:\d{3}){0,3}(?:\.\d+)?|(?=.*[a-f])[\da-f]{8,}", re.IGNORECASE)
_UUID = re.compile(rb"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_RUN = re.compile(rb"[\w+/=-]*+")
_SWITCH = re.compile(rb"[a-z](?=[A-Z\d])|[A-Z](?=[A-Z][a-z]|\d)|\d(?=[A-Za-z])")
_LAST_WORD = re.compile(rb"([a-z\x80-\xff]{3,20})[.,]?\s{1,3}$")
_NUMERIC_DATE = re.compile(rb"\d{4}[-/.]\d|\d[-/.]\d{4}")
_DIGITS = re.compile(rb"\d+")
_SESSION = re.compile(r"(?:sid|sess(?:ion)?(?:_?id)?|token)=([^&;?]{6,})", re.IGNORECASE)
# Sums of letters under two fixed random weightings: a hash that ignores order, at the speed of a checksum.
_WEIGHTS = [
    bytes(
        0 if byte in _NOT_LETTERS else 1 + xxh3_64_intdigest(bytes([byte]).lower(), seed) % 255 for byte in range(256)
    )
    for seed in (1, 2)
]


def hashes(url: str, page: Page, pages: list[str], requisites: list[str], *, empty: bool) -> tuple[int, int]:
    """(fingerprint, sketch), neither of them 0. Pages that say they are `empty` are all alike, however they say it."""
    data = page.text.encode(errors="replace")
    seed = xxh3_64_intdigest(memoryview(data)[_MAX_STUDIED_BYTES:], page.rest)
    data = data[:_MAX_STUDIED_BYTES]
    steady, names, monthly = _without_volatile(data)
    images = _paths([url for url in requisites if ".js" not in url and ".css" not in url])
    wordless = len(page.text) <= len(page.title)
    fingerprint = xxh3_64_intdigest(steady + images + _paths(pages) if wordless else steady, seed)
    if empty:
        return fingerprint or 1, 1

    if (plain := _without_url(data, url)) != data:
        steady, names, monthly = _without_volatile(plain)
    headline = _without_url(f"{page.title} {page.heading}".encode(errors="replace"), url)
    counts = not _COUNTING_WORDS.isdisjoint(headline.translate(_WORDS).split()) or _NUMERIC_DATE.search(headline)
    if not counts and _DIGITS.search(headline):  # "Model 200" is a name
        names += _DIGITS.findall(_without_volatile(headline)[0])
    if counts or monthly or len(steady) < 1000:  # splitting a long text costs as much as parsing it
        steady = b"".join(itertools.filterfalse(_CALENDAR_WORDS.__contains__, steady.translate(_WORDS).split()))
    first, second = (adler32(steady.translate(weights)) & 0xFFFF for weights in _WEIGHTS)
    sketch = xxh3_64_intdigest(b"%d %d %b %b" % (first, second, b" ".join(sorted(names)), images), seed)
    return fingerprint or 1, sketch or 1


def _paths(urls: list[str]) -> bytes:
    """Without the parts in which sites put tokens."""
    return " ".join([url.partition("?")[0].partition(";")[0] for url in urls]).encode()


def _without_url(data: bytes, url: str) -> bytes:
    """Takes out the page's own address, where it is quoted whole, and its session id."""
    target = url[url.index("/", 8) :]
    quotes = [target, unquote(target), unquote(target.partition("?")[0])]
    for quote in dict.fromkeys(quotes + _SESSION.findall(target)[:4]):
        if len(quote) > 1:
            data = data.replace(quote.encode(), b"/")
    return data


def _without_volatile(data: bytes) -> tuple[bytes, list[bytes], bool]:
    """(the text without times, dates and tokens; its prices and the numbers in its names; whether it names a month)."""
    shape = data.translate(_SHAPE)
    kept: list[bytes] = []
    names: list[tuple[int, int]] = []
    at = 0
    monthly = False
    for match in _NUMBER.finditer(shape):
        part = match.lastgroup
        start, end = match.span()
        if start < at:
            continue
        if part == "token" and (token := _token(data, max(at, start - 64), start, end)):
            start, end = token
            while names and names[-1][1] > start:
                names.pop()
        elif part in ("name", "token"):
            names.append((start, end))
            continue
        elif part != "time":
            first = start
            while (word := _LAST_WORD.search(shape, max(at, first - 24), first)) and word[1] in _CALENDAR_WORDS:
                first = word.start()
            if part == "after_month" and first == start:
                continue
            monthly |= end - start == 4
            start = first
        kept.append(data[at:start])
        at = end
    return b"".join([*kept, data[at:]]), [data[start:end] for start, end in names], monthly


def _token(data: bytes, earliest: int, start: int, end: int) -> tuple[int, int] | None:
    """The span of the word around a match, if it is an id, a Unix time, or looks random."""
    before = data[earliest:start]
    run = _RUN.match(data, earliest + len(before.rstrip(_ALNUM + b"_+/=-")), end + 256)
    assert run is not None
    if len(run[0]) >= 36 and (uuid := _UUID.search(data, *run.span())):
        return uuid.span()
    if len(run[0]) >= 12 and len(_SWITCH.findall(run[0])) >= max(4, len(run[0]) // 6):
        return run.span()
    word = _ID.fullmatch(data, earliest + len(before.rstrip(_ALNUM)), end)
    return word.span() if word else None
