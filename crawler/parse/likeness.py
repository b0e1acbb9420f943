"""Two hashes of a page's words. The fingerprint tells whether a page changed; the sketch, whether two are alike.

Both are stored and compared between processes, so they depend on nothing but their arguments.
"""

import itertools
import re
import string
from urllib.parse import unquote, unquote_plus

from isal.isal_zlib import adler32
from xxhash import xxh3_64_intdigest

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
        |0?(?:st|nd|rd|th|\.)?[ -](?:of\ |de\ )?%(month)b\.?,?[ -](?:de\ )?0000(?!0))
    |(?P<after_month>(?:0?(?:st|nd|rd|th)?,?\ {1,2}(?:00:00:00\ (?:[a-z]{3,4}\ )?)?0)?000(?![0a-z]))
    |(?P<token>(?:0*+[a-z]++0|[0a-z]{7}|(?<=[0a-z]{8}))[0a-z]*+(?:(?:-[0a-f]{4}){3}-[0a-f]{12})?)
    |(?P<name>(?:(?<=[a-z][a-z]0)|(?<=[$\xa3\xa5\xac]0))0*+|0*+[.,]00(?!0))
    )"""
    % {b"clock": _CLOCK, b"month": _MONTH},
    re.VERBOSE,
)
_TOKEN = re.compile(
    rb"1\d{9}(?:\d{3}){0,3}|(?=.*\d)(?=.*[a-f])[\da-f]{8,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
    rb"|(?=.*[a-z])(?:\w{20,}|(?=.*\d[a-z]+\d)\w{12,})",
    re.IGNORECASE,
)
_LAST_WORD = re.compile(rb"([a-z\x80-\xff]{3,20})[.,]?\s{1,3}$")
_NUMERIC_MONTH = re.compile(rb"\d{4}[-/.]\d|\d[-/.]\d{4}")
_SESSION = re.compile(r"[?&;][^=&;?]{0,30}(?:sid|sess|token)[^=&;?]{0,30}=([^&;?]{4,})", re.IGNORECASE)
# Sums of letters under two fixed random weightings: a hash that ignores order, at the speed of a checksum.
_WEIGHTS = [
    bytes(
        0 if byte in _NOT_LETTERS else 1 + xxh3_64_intdigest(bytes([byte]).lower(), seed) % 255 for byte in range(256)
    )
    for seed in (1, 2)
]


def hashes(url: str, text: str, headline: str, images: list[str], *, echoes: bool) -> tuple[int, int]:
    """(fingerprint, sketch), neither of them 0. A page that `echoes` repeats words of its URL to say it has nothing."""
    data = text.encode(errors="replace")
    for session in _SESSION.findall(url) if "=" in url else ():
        data = data.replace(session.encode(), b"")
    steady, names, dated = _without_volatile(data[:_MAX_STUDIED_BYTES])
    tail = xxh3_64_intdigest(memoryview(data)[_MAX_STUDIED_BYTES:])
    fingerprint = xxh3_64_intdigest(steady.translate(None, b" \t\r\n"), tail)

    plain = _without_url(steady, url)
    if plain != steady:
        names = _without_volatile(plain)[1]
    title = _without_volatile(_without_url(headline.encode(errors="replace"), url))[0]
    counts = not _COUNTING_WORDS.isdisjoint(title.translate(_WORDS).split()) or _NUMERIC_MONTH.search(title)
    if echoes or counts or dated or len(plain) < 1000:
        ignored = _CALENDAR_WORDS
        if echoes:
            ignored, names = ignored.union(unquote_plus(url).encode().translate(_WORDS).split()[3:]), []
            plain = b" ".join(word for word in plain.split() if b"/" not in word)
        plain = b"".join(itertools.filterfalse(ignored.__contains__, plain.translate(_WORDS).split()))
    if not (counts or echoes):
        names += re.findall(rb"\d+", title)  # "Model 200" is a name
    sums = [adler32(plain.translate(weights)) & 0xFFFF for weights in _WEIGHTS]
    pictures = [image.partition("?")[0].partition(";")[0] for image in images]
    sketch = xxh3_64_intdigest(b"%d %d %b %b" % (*sums, b" ".join(sorted(names)), " ".join(pictures).encode()), tail)
    return fingerprint or 1, sketch or 1


def _without_url(data: bytes, url: str) -> bytes:
    """Takes out the page's own address, where it is quoted whole."""
    target = url[url.index("/", 8) :]
    if len(target) > 1:
        for quoted in dict.fromkeys((target, unquote(target), unquote(target.partition("?")[0]))):
            data = data.replace(quoted.encode(), b"/")
    return data


def _without_volatile(data: bytes) -> tuple[bytes, list[bytes], bool]:
    """(the text without times, dates and tokens; the numbers that are prices or parts of names; whether it had a date)."""
    shape = data.translate(_SHAPE)
    kept, names = [], []
    at, dated = 0, False
    for match in _NUMBER.finditer(shape):
        part = match.lastgroup
        start, end = match.span()
        if part == "name":
            names.append(data[start:end])
            continue
        if part == "token":
            first = max(at, start - 64)
            first += len(shape[first:start].rstrip(_ALNUM))
            if not _TOKEN.fullmatch(data, first, end):
                names.append(data[start:end])
                continue
            start = first
        elif part != "time":
            first = start
            while (word := _LAST_WORD.search(shape, max(at, first - 24), first)) and word[1] in _CALENDAR_WORDS:
                first = word.start()
            if part == "after_month" and first == start:
                continue
            start, dated = first, True
        kept.append(data[at:start])
        at = end
    return b" ".join([*kept, data[at:]]), names, dated
